package web

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// maxRequests and maxDuration end a load that nobody stops.
	maxRequests = 300_000
	maxDuration = 20 * time.Minute

	// sendersOfEachKind send on new connections, and as many on kept-alive ones.
	sendersOfEachKind = 4
	// RequestTimeout is how long a request may take before it counts as failed.
	RequestTimeout = 10 * time.Second
	keptFailures   = 10
)

// Tally counts the requests of one kind.
type Tally struct {
	Served, Failed int
}

// Counts is what has become of a load's requests so far.
type Counts struct {
	// New are the requests that each had a connection of their own.
	New Tally
	// KeptAlive are those of senders that use a connection for as long as the server allows.
	KeptAlive Tally
	// Failures describes the first ones.
	Failures []string
}

// Served returns the requests of both kinds that got the right answer.
func (c Counts) Served() int { return c.New.Served + c.KeptAlive.Served }

// Failed returns all others.
func (c Counts) Failed() int { return c.New.Failed + c.KeptAlive.Failed }

func (c Counts) String() string {
	return fmt.Sprintf("%d served, %d failed (on new connections %d and %d, on kept-alive ones %d and %d)",
		c.Served(), c.Failed(), c.New.Served, c.New.Failed, c.KeptAlive.Served, c.KeptAlive.Failed)
}

// Load sends steady requests, and never sends one twice. It speaks HTTP itself, because http.Transport
// silently repeats a request that fails on a kept-alive connection.
type Load struct {
	// Target is a host and port.
	Target    string
	PerSecond int

	mu     sync.Mutex
	counts Counts
}

// AwaitTarget returns once the target has answered, or ctx has ended. It counts nothing, since a new Service
// is unreachable until kube-proxy on the client's node has learned of it.
func (l *Load) AwaitTarget(ctx context.Context) {
	c := connection{target: l.Target}
	for ctx.Err() == nil && c.request() != nil {
		c.close()
		time.Sleep(100 * time.Millisecond)
	}
}

// Run sends until ctx ends or a bound is reached.
func (l *Load) Run(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, maxDuration)
	defer cancel()
	var senders sync.WaitGroup
	for range sendersOfEachKind {
		senders.Go(func() { l.send(ctx, &l.counts.New, false) })
		senders.Go(func() { l.send(ctx, &l.counts.KeptAlive, true) })
	}
	senders.Wait()
}

func (l *Load) send(ctx context.Context, tally *Tally, keepAlive bool) {
	const senders = 2 * sendersOfEachKind
	ticks := time.NewTicker(senders * time.Second / time.Duration(max(1, l.PerSecond)))
	defer ticks.Stop()
	c := connection{target: l.Target, keepAlive: keepAlive}
	defer c.close()
	for range maxRequests / senders {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		}
		began := time.Now()
		err := c.request()
		if err != nil {
			c.close()
			// Far more than RequestTimeout means that the client itself stood still.
			err = fmt.Errorf("%w, after %s", err, time.Since(began).Round(time.Millisecond))
		}
		l.count(tally, keepAlive, err)
	}
}

func (l *Load) count(tally *Tally, keepAlive bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		tally.Served++
		return
	}
	tally.Failed++
	if len(l.counts.Failures) < keptFailures {
		failure := fmt.Sprintf("%s keep-alive=%t: %v", time.Now().Format("15:04:05.000"), keepAlive, err)
		l.counts.Failures = append(l.counts.Failures, failure)
		log.Print(failure)
	}
}

// Counts returns the counts so far.
func (l *Load) Counts() Counts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts
}

// ServeCounts answers every request with the Counts as JSON, until ctx ends.
func (l *Load) ServeCounts(ctx context.Context, listener net.Listener) error {
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(l.Counts()) // The reader notices an answer that is cut short.
	})}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

// connection is one sender's, and is opened when a request needs it.
type connection struct {
	target    string
	keepAlive bool
	socket    net.Conn
}

func (c *connection) request() (err error) {
	if c.socket == nil {
		if c.socket, err = net.DialTimeout("tcp", c.target, RequestTimeout); err != nil {
			return err
		}
	}
	if err := c.socket.SetDeadline(time.Now().Add(RequestTimeout)); err != nil {
		return err
	}
	request, err := http.NewRequest(http.MethodGet, "http://"+c.target, nil)
	if err != nil {
		return err
	}
	request.Close = !c.keepAlive
	if err := request.Write(c.socket); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(c.socket), request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK || string(body) != answer {
		return fmt.Errorf("the answer was %s %q", response.Status, body)
	}
	if response.Close || !c.keepAlive {
		c.close()
	}
	return nil
}

func (c *connection) close() {
	if c.socket != nil {
		_ = c.socket.Close()
		c.socket = nil
	}
}
