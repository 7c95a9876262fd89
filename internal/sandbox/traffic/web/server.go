// Package web is an HTTP server, and a client that counts what becomes of its requests. Both run in pods.
package web

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// Port is where the server answers, and where the client reports its counts.
	Port = 8080
	// ListenAddress is Port on all of a pod's addresses.
	ListenAddress = ":8080"

	answer = "ok\n"
	// lastRequestPatience is how long a stopping server waits for a further request on an open connection.
	lastRequestPatience = 5 * time.Second
)

// Serve answers until ctx ends, and then shuts down gracefully: it stops listening at once, and finishes the
// requests that it has. An open connection ends after its next answer, which says "Connection: close".
// With closeIdle it is closed at once instead, as by http.Server's Shutdown alone, which loses a request that is on its way.
func Serve(ctx context.Context, listener net.Listener, closeIdle bool) error {
	var open sync.WaitGroup
	server := &http.Server{
		ReadHeaderTimeout: time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if ctx.Err() != nil {
				w.Header().Set("Connection", "close")
			}
			_, _ = io.WriteString(w, answer) // The client counts what does not arrive.
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				open.Add(1)
			case http.StateClosed:
				open.Done()
			}
		},
	}
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	if !closeIdle {
		patience, allClosed := context.WithTimeout(context.WithoutCancel(ctx), lastRequestPatience)
		go func() {
			open.Wait()
			allClosed()
		}()
		<-patience.Done()
	}
	return server.Shutdown(context.WithoutCancel(ctx))
}
