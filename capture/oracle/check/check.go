// Package check tests whether an Oracle database is ready to be a source. It
// changes nothing, and reports every problem that it can reach at once.
package check

import (
	"cmp"
	"context"
	"slices"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/live"
	"redoline/capture/oracle/logfile"
	"redoline/pkg/finding"
	"redoline/pkg/table"
)

// Reader is a way of reading changes, spelt as in --reader.
type Reader string

// The readers.
const (
	LogMiner Reader = "logminer"
	Binary   Reader = "binary"
)

// Options say what the database must be ready for.
type Options struct {
	Source *connect.Source
	// Primary and ASM are nil if they were not given.
	Primary, ASM *connect.Source
	// Reader is empty for the default: binary on a standby, else LogMiner.
	Reader Reader
	// Files opens the logs that are not in ASM. Nil stands for BFILEs.
	Files   logfile.Opener
	Copies  live.Copies
	Selects func(table.Name) bool
	// Loads is set if the tables are to be loaded.
	Loads bool
	// Described, if set, is given the dictionary that the check has read.
	Described func(*dictionary.Dictionary, database.Snapshot)
}

type checker struct {
	Options
	session  *connect.Session
	id       *database.Identity
	rds      bool
	findings []finding.Finding
	reported map[finding.Finding]bool
	// ungranted tells that a view is known to be out of reach, and has been reported.
	ungranted  bool
	asmRefused bool
	// inRoot is set while session has left its pluggable database.
	inRoot bool
}

// Source returns the findings, errors first. It fails only when ctx ends.
func Source(ctx context.Context, options Options) ([]finding.Finding, error) {
	c := &checker{Options: options, reported: map[finding.Finding]bool{}}
	c.run(ctx)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(c.findings, func(a, b finding.Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	return c.findings, nil
}

func (c *checker) run(ctx context.Context) {
	if c.ASM != nil {
		asm := c.open(ctx, c.ASM.ForASM())
		if c.asmRefused = asm == nil; asm != nil {
			asm.Close()
		}
	}
	if c.session = c.open(ctx, c.Source); c.session == nil {
		return
	}
	defer c.session.Close()
	c.step(ctx, c.commonGrants)
	c.step(ctx, c.identify)
	if c.id == nil {
		return
	}
	for _, step := range []func(context.Context) error{c.settings, c.readerGrants, c.loads, c.standby, c.tables, c.logs} {
		c.step(ctx, step)
	}
}

func (c *checker) identify(ctx context.Context) (err error) {
	if c.id, err = database.ReadIdentity(ctx, c.session); err == nil && c.id.Role == database.PhysicalStandby {
		c.Reader = cmp.Or(c.Reader, Binary)
	}
	c.Reader = cmp.Or(c.Reader, LogMiner)
	return err
}

// step runs a part of the check. Its failure is one more finding.
func (c *checker) step(ctx context.Context, run func(context.Context) error) {
	if c.session.Broken() {
		return
	}
	if err := run(ctx); err != nil && (!c.ungranted || connect.Code(err) != connect.NoSuchTable) {
		c.failed(c.Source.String(), err)
	}
}

func (c *checker) open(ctx context.Context, source *connect.Source) *connect.Session {
	s, err := source.Open(ctx)
	if err != nil {
		c.failed(source.String(), err)
	}
	return s
}

func (c *checker) failed(subject string, err error) {
	fix := "look the error up, and run the check again"
	if connect.Retryable(err) {
		fix = "see that the host, port and service in the URL are right, that the instance is open, and that the network lets this machine reach it"
	}
	c.add(finding.FromError(err, subject, fix))
}

func (c *checker) add(f finding.Finding) {
	if !c.reported[f] {
		c.findings, c.reported[f] = append(c.findings, f), true
	}
}

func (c *checker) report(severity finding.Severity, subject, problem, fix string) {
	c.add(finding.Finding{Severity: severity, Subject: subject, Problem: problem, Fix: fix})
}

// reportDatabase reports on the database, with a fix that is spelt another way on Amazon RDS.
func (c *checker) reportDatabase(severity finding.Severity, problem, fix, rdsFix string) {
	if c.rds {
		fix = cmp.Or(rdsFix, fix)
	}
	c.report(severity, c.Source.String(), problem, fix)
}
