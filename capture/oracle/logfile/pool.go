package logfile

import (
	"context"
	"sync"
	"time"

	"redoline/capture/oracle/connect"
)

const (
	// sessionLife bounds the memory that a server process can leak.
	sessionLife = time.Hour
	// closeTimeout bounds the closing of a file on a server that may be gone.
	closeTimeout = 2 * time.Second
)

// pool spares a logon for each log. It holds no more sessions than were once in use together.
type pool struct {
	source *connect.Source

	mu     sync.Mutex
	idle   []session
	closed bool
}

type session struct {
	*connect.Session
	opened time.Time
}

func (p *pool) take(ctx context.Context) (session, error) {
	p.mu.Lock()
	if n := len(p.idle); n > 0 {
		defer p.mu.Unlock()
		s := p.idle[n-1]
		p.idle = p.idle[:n-1]
		return s, nil
	}
	p.mu.Unlock()
	s, err := p.source.Open(ctx)
	return session{s, time.Now()}, err
}

// put takes back a session. What broke it has probably broken the idle ones too.
func (p *pool) put(s session) {
	ended := []session{s}
	p.mu.Lock()
	switch {
	case s.Broken():
		ended, p.idle = append(ended, p.idle...), nil
	case !p.closed && time.Since(s.opened) < sessionLife:
		ended, p.idle = nil, append(p.idle, s)
	}
	p.mu.Unlock()
	closeAll(ended)
}

// release runs the statement that closes a file, and takes back its session.
// If the statement fails, ending the session closes the file as well.
func (p *pool) release(ctx context.Context, s session, closeFile func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if closeFile(ctx) != nil {
		s.Close()
	}
	p.put(s)
}

func (p *pool) close() {
	p.mu.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mu.Unlock()
	closeAll(idle)
}

func closeAll(sessions []session) {
	var closing sync.WaitGroup
	for _, s := range sessions {
		closing.Go(s.Close)
	}
	closing.Wait()
}
