package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"redoline/e2e/orasim/workload"
)

// CommitsFile is where WriteState lists each commit's SCN and Unix time in nanoseconds.
const CommitsFile = "commits.csv"

// PrepareWorkload creates a workload's tables and first rows. It logs no DDL, so
// a reader should start afterwards.
func (srv *Server) PrepareWorkload(name string, seed uint64) error {
	live, err := workload.Prepare(srv.db, &srv.mu, name, seed)
	if err == nil {
		srv.locked(func() { srv.live = live })
	}
	return err
}

// RunWorkload runs the prepared workload, once, until pace or ctx ends it.
func (srv *Server) RunWorkload(ctx context.Context, pace workload.Pace) (workload.Summary, error) {
	var live *workload.Live
	srv.locked(func() { live, srv.live = srv.live, nil })
	if live == nil {
		return workload.Summary{}, errors.New("no workload is prepared, or it has been run")
	}
	return live.Run(ctx, pace)
}

// Commits returns the commits that changed rows, in order.
func (srv *Server) Commits() (commits []Commit) {
	srv.locked(func() { commits = slices.Clone(srv.commits) })
	return commits
}

// WriteState writes in dir the committed rows, as workload.StateDir has them, and CommitsFile.
func (srv *Server) WriteState(dir string) error {
	srv.mu.Lock()
	defer srv.mu.Unlock()
	lines := []byte("scn,unix_nanoseconds\n")
	for _, c := range srv.commits {
		lines = fmt.Appendf(lines, "%d,%d\n", c.SCN, c.Time.UnixNano())
	}
	return errors.Join(workload.WriteState(srv.db, filepath.Join(dir, workload.StateDir)), os.WriteFile(filepath.Join(dir, CommitsFile), lines, 0o644))
}
