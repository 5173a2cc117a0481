package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// stateDir is the checkout's .services folder.
//
// The supervisor holds a lock on the pid file there for as long as it lives. So
// a locked file proves that its pid is still ours, and not since given to a stranger.
type stateDir string

// servers is what the supervisor records once both servers are ready.
type servers struct {
	Kafka  string `json:"kafka"`
	Target string `json:"target"`
	// DataDirs lie outside the checkout, which PostgreSQL's user may be unable to read.
	DataDirs []string `json:"data_dirs"`
}

func findStateDir() (stateDir, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return stateDir(filepath.Join(dir, ".services")), nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("no go.mod here or above; run this inside the checkout")
		}
		dir = parent
	}
}

func (d stateDir) pidFile() string     { return filepath.Join(string(d), "supervisor.pid") }
func (d stateDir) logFile() string     { return filepath.Join(string(d), "supervisor.log") }
func (d stateDir) serversFile() string { return filepath.Join(string(d), "servers.json") }

// takeTurn keeps other starts and stops waiting until the file is closed. It
// locks the checkout, because the state folder comes and goes.
func (d stateDir) takeTurn() (*os.File, error) {
	return openLocked(filepath.Dir(string(d)), os.O_RDONLY, syscall.LOCK_EX)
}

// supervised reports whether a supervisor is alive.
func (d stateDir) supervised() (bool, error) {
	file, err := openLocked(d.pidFile(), os.O_RDONLY, syscall.LOCK_EX|syscall.LOCK_NB)
	switch {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return true, nil
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	}
	return false, file.Close()
}

// signalSupervisor does nothing if there is no supervisor.
func (d stateDir) signalSupervisor(signal syscall.Signal) error {
	if alive, err := d.supervised(); !alive {
		return err
	}
	text, err := os.ReadFile(d.pidFile())
	if err != nil {
		return err
	}
	// Zero and below would signal whole groups of processes.
	pid, err := strconv.Atoi(string(text))
	if err != nil || pid <= 0 {
		return fmt.Errorf("%s holds %q, not a process id", d.pidFile(), text)
	}
	return syscall.Kill(pid, signal)
}

// readServers returns nil if none are recorded.
func (d stateDir) readServers() (*servers, error) {
	text, err := os.ReadFile(d.serversFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var recorded servers
	if err := json.Unmarshal(text, &recorded); err != nil {
		return nil, fmt.Errorf("read %s: %w", d.serversFile(), err)
	}
	return &recorded, nil
}

// writeServers renames the file into place, because start polls for it.
func (d stateDir) writeServers(s servers) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	staged := d.serversFile() + ".new"
	if err := os.WriteFile(staged, text, 0o600); err != nil {
		return err
	}
	return os.Rename(staged, d.serversFile())
}

// remove deletes the state, and any data that a killed supervisor left.
func (d stateDir) remove() error {
	recorded, err := d.readServers()
	if err != nil {
		return err
	}
	if recorded != nil {
		for _, dir := range recorded.DataDirs {
			if err := os.RemoveAll(dir); err != nil {
				return err
			}
		}
	}
	return os.RemoveAll(string(d))
}

func openLocked(path string, flags, how int) (*os.File, error) {
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), how); err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", path, err), file.Close())
	}
	return file, nil
}
