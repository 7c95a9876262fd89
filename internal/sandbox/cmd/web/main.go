// Command web is the server and the client that the sandbox runs on real nodes: `web serve` and `web load`.
package main

import (
	"context"
	"flag"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/furrow-dev/furrow/internal/sandbox/traffic/web"
)

func main() {
	commands := map[string]func(context.Context, []string) error{"serve": serve, "load": load}
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		log.Fatal("usage: web serve|load [flags]")
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := commands[os.Args[1]](ctx, os.Args[2:])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("serve", flag.ExitOnError)
	startTime := flags.Duration("start-time", 0, "How long the server takes before it listens")
	closeIdle := flags.Bool("close-idle", false, "At SIGTERM, close idle connections without telling their clients first")
	if err := flags.Parse(args); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(*startTime):
	}
	listener, err := net.Listen("tcp", web.ListenAddress)
	if err != nil {
		return err
	}
	return web.Serve(ctx, listener, *closeIdle)
}

func load(ctx context.Context, args []string) error {
	var client web.Load
	flags := flag.NewFlagSet("load", flag.ExitOnError)
	flags.StringVar(&client.Target, "target", "", "The Service's address and port")
	flags.IntVar(&client.PerSecond, "rate", 0, "Requests in a second")
	if err := flags.Parse(args); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", web.ListenAddress)
	if err != nil {
		return err
	}
	go func() {
		client.AwaitTarget(ctx)
		client.Run(ctx)
	}()
	return client.ServeCounts(ctx, listener)
}
