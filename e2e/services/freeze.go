package services

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// WhileFrozen stops the server's processes with SIGSTOP, calls wait, and lets
// them go on. It needs Linux, whose /proc lists a process's children.
func (s *server) WhileFrozen(wait func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process == nil || s.process.exited() {
		return fmt.Errorf("freeze %s: %w", s.name, errExited)
	}
	parent := s.process.handle
	if err := parent.Signal(syscall.SIGSTOP); err != nil {
		return fmt.Errorf("freeze %s: %w", s.name, err)
	}
	// Each of PostgreSQL's children has a process group of its own. While their
	// parent is stopped it reaps none, so no id can pass to another process.
	children, err := childrenOnceStopped(parent.Pid)
	signal := func(signal syscall.Signal) {
		for _, child := range children {
			err = errors.Join(err, syscall.Kill(child, signal))
		}
	}
	if signal(syscall.SIGSTOP); err == nil {
		wait()
	}
	signal(syscall.SIGCONT)
	return errors.Join(err, parent.Signal(syscall.SIGCONT))
}

func childrenOnceStopped(pid int) ([]int, error) {
	thread := fmt.Sprintf("/proc/%[1]d/task/%[1]d/", pid)
	for stopped := false; !stopped; time.Sleep(time.Millisecond) {
		status, err := os.ReadFile(thread + "status")
		if err != nil {
			return nil, err
		}
		stopped = strings.Contains(string(status), "\nState:\tT")
	}
	list, err := os.ReadFile(thread + "children")
	var children []int
	for field := range strings.FieldsSeq(string(list)) {
		child, err := strconv.Atoi(field)
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	return children, err
}
