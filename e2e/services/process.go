package services

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
)

// process is a child that is reaped as soon as it ends.
type process struct {
	handle *os.Process
	done   chan struct{}
}

// startProcess starts cmd, which gets the signal orphaned should this process
// end first.
func startProcess(cmd *exec.Cmd, orphaned syscall.Signal) (*process, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	// In a group of its own, a server is spared the terminal's Ctrl-C, and so
	// outlasts the orderly shutdown of its clients.
	cmd.SysProcAttr.Setpgid = true
	signalOnParentDeath(cmd.SysProcAttr, orphaned)

	started := make(chan error)
	done := make(chan struct{})
	go func() {
		// Linux sends the signal when the forking *thread* ends, and Go may end
		// any thread that it lends to another goroutine. So keep this one.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(done)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // Servers are ended by signal, so the status says nothing.
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return &process{handle: cmd.Process, done: done}, nil
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) end(signal syscall.Signal) error {
	if err := p.handle.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	<-p.done
	return nil
}

// runQuietly runs cmd to its end, and shows its output only if it fails.
func runQuietly(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, output)
	}
	return nil
}

// StartChild starts a command that is killed should this process end first. The
// channel is closed once it has ended and cmd.ProcessState is set.
func StartChild(cmd *exec.Cmd) (<-chan struct{}, error) {
	p, err := startProcess(cmd, syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	return p.done, nil
}
