package services

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

const (
	// Generous, because log recovery competes with other tests for the cores.
	startTimeout = 5 * time.Minute
	probeTimeout = 5 * time.Second
	probePause   = 100 * time.Millisecond
	logTailBytes = 4 << 10
)

// server is the life cycle that Kafka and PostgreSQL share. Its methods are
// safe for concurrent use.
type server struct {
	name    string
	dir     string
	command func() *exec.Cmd
	probe   func(context.Context) error
	// quit is the quickest signal that leaves nothing behind outside dir.
	quit syscall.Signal
	// afterCrash, if set, runs between the death of a ready server and its next start.
	afterCrash func(context.Context) error

	mu       sync.Mutex
	process  *process
	wasReady bool
}

// Dir is the folder that holds the server's data and log until Stop.
func (s *server) Dir() string { return s.dir }

// LogFile is the path of the server's log, which spans restarts.
func (s *server) LogFile() string { return filepath.Join(s.dir, "server.log") }

// Running reports whether the server's process is alive.
func (s *server) Running() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process != nil && !s.process.exited()
}

// Kill ends the server with SIGKILL and waits until it is gone. Its data stays.
func (s *server) Kill() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.end(syscall.SIGKILL)
}

// Restart starts the server on the same data and ports, killing it first if it
// is running, and waits until it is ready.
func (s *server) Restart(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.end(syscall.SIGKILL); err != nil {
		return err
	}
	if s.wasReady && s.afterCrash != nil {
		if err := s.afterCrash(ctx); err != nil {
			return err
		}
	}
	err := s.start(ctx)
	s.wasReady = err == nil
	return err
}

// Stop ends the server and removes its folder. It may be called more than once.
func (s *server) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.end(s.quit); err != nil {
		return err
	}
	return os.RemoveAll(s.dir)
}

// create lays out the server's folder and starts it for the first time. It
// leaves nothing behind when either fails.
func (s *server) create(ctx context.Context, initialize func(context.Context) error) error {
	err := initialize(ctx)
	if err == nil {
		err = s.Restart(ctx)
	}
	if err != nil {
		return errors.Join(err, s.Stop())
	}
	return nil
}

func (s *server) start(ctx context.Context) error {
	log, err := os.OpenFile(s.LogFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("start %s: %w", s.name, err)
	}
	defer log.Close()

	cmd := s.command()
	cmd.Stdout, cmd.Stderr = log, log
	started, err := startProcess(cmd, s.quit)
	if err != nil {
		return fmt.Errorf("start %s: %w", s.name, err)
	}
	s.process = started

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-started.done:
			cancel(errExited)
		case <-ctx.Done():
		}
	}()
	if err := await(ctx, s.probe); err != nil {
		err = fmt.Errorf("start %s: %w; its log ends:\n%s", s.name, err, s.logTail())
		return errors.Join(err, s.end(s.quit))
	}
	return nil
}

func (s *server) end(signal syscall.Signal) error {
	if s.process == nil {
		return nil
	}
	if err := s.process.end(signal); err != nil {
		return fmt.Errorf("end %s: %w", s.name, err)
	}
	return nil
}

func (s *server) logTail() string {
	log, err := os.ReadFile(s.LogFile())
	if err != nil {
		return err.Error()
	}
	return string(log[max(0, len(log)-logTailBytes):])
}

var errExited = errors.New("the server exited")

// await repeats probe until it succeeds, ctx ends or startTimeout has passed.
func await(ctx context.Context, probe func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		attempt, cancelAttempt := context.WithTimeout(ctx, probeTimeout)
		err := probe(attempt)
		cancelAttempt()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w (last attempt: %w)", context.Cause(ctx), err)
		case <-time.After(probePause):
		}
	}
}
