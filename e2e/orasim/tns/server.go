package tns

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
)

// Server is a listener and the instance behind it. Set its fields before Serve.
type Server struct {
	Handler Handler
	// Route is the listener. It accepts a client by returning nothing, sends it
	// on to a host:port, or refuses it with an [Error] such as
	// [ErrUnknownService]. If Route is nil, every client is accepted.
	Route func(service string) (redirect string, err error)
	// TLS, if set, makes the protocol TCPS.
	TLS *tls.Config
	// Encryption is the stand on native encryption and integrity.
	Encryption Level
	// Charset is Oracle's id of the database's character set. Zero is AL32UTF8.
	Charset int
	// Log takes clients' breaches of the protocol. Nil is the default logger.
	Log *slog.Logger

	mu      sync.Mutex
	clients map[net.Conn]context.CancelFunc
	resumed chan struct{} // nil unless stalled
}

// Serve serves the clients of l until ctx ends. It then closes l, drops them,
// and returns nil once their sessions are closed.
func (srv *Server) Serve(ctx context.Context, l net.Listener) error {
	var clients sync.WaitGroup
	defer clients.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { l.Close() })
	for {
		conn, err := l.Accept()
		if err != nil {
			select {
			case <-ctx.Done():
				return nil
			default:
				return err
			}
		}
		clients.Go(func() {
			if err := srv.serveConn(ctx, conn); err != nil && !errors.Is(err, io.EOF) {
				cmp.Or(srv.Log, slog.Default()).Warn("client broke the protocol", "cause", err)
			}
		})
	}
}

func (srv *Server) serveConn(ctx context.Context, conn net.Conn) error {
	ctx, cancel := context.WithCancel(ctx)
	drop := func() { conn.Close(); cancel() }
	defer drop()
	context.AfterFunc(ctx, drop)
	srv.mu.Lock()
	if srv.clients == nil {
		srv.clients = map[net.Conn]context.CancelFunc{}
	}
	srv.clients[conn] = drop
	srv.mu.Unlock()
	defer func() {
		srv.mu.Lock()
		defer srv.mu.Unlock()
		delete(srv.clients, conn)
	}()

	var stream io.ReadWriter = stallable{conn, srv, ctx.Done()}
	if srv.TLS != nil {
		stream = tls.Server(stallable{conn, srv, ctx.Done()}, srv.TLS)
	}
	c := &client{server: srv, link: newLink(stream), cursors: map[int]*cursor{}, files: map[fileName]File{}}
	c.logon.Drop = drop
	return c.serve(ctx)
}

// Connections counts the clients that are connected.
func (srv *Server) Connections() int {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	return len(srv.clients)
}

// Drop cuts every connection, as a failed network does. New clients are served.
func (srv *Server) Drop() {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	for _, drop := range srv.clients {
		drop()
	}
}

// Stall holds back all replies, to new clients too, until Resume.
func (srv *Server) Stall() {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	if srv.resumed == nil {
		srv.resumed = make(chan struct{})
	}
}

// Resume ends a stall.
func (srv *Server) Resume() {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	if srv.resumed != nil {
		close(srv.resumed)
		srv.resumed = nil
	}
}

// stallable is a connection whose writes wait out a stall.
type stallable struct {
	net.Conn
	server  *Server
	dropped <-chan struct{}
}

func (s stallable) Write(b []byte) (int, error) {
	s.server.mu.Lock()
	resumed := s.server.resumed
	s.server.mu.Unlock()
	if resumed != nil {
		select {
		case <-resumed:
		case <-s.dropped:
			return 0, net.ErrClosed
		}
	}
	return s.Conn.Write(b)
}
