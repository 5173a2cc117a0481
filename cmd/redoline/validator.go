package main

import (
	"cmp"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"redoline/applier/postgres"
	captureoracle "redoline/capture/oracle"
	capturepostgres "redoline/capture/postgres"
	"redoline/pkg/moment"
	"redoline/pkg/stop"
	"redoline/validator"
	oraclereader "redoline/validator/oracle"
	postgresreader "redoline/validator/postgres"
)

// validatorFlags are those of the commands that compare source and target.
type validatorFlags struct {
	taskFlags
	sourceFlags
	consent consentFlags
	target  string
	limits  validator.Limits
}

func (f *validatorFlags) add(cmd *cobra.Command) {
	f.taskFlags.add(cmd)
	f.sourceFlags.add(cmd)
	f.consent.add(cmd)
	addTargetFlag(cmd, &f.target)
	require(cmd, "target")
	flags := cmd.Flags()
	// They are taken so that one set of flags serves all of a task's commands.
	for _, name := range []string{"reader", "primary", "asm", "local-logs", "dictionary", "mode", "start-at", "stop-at"} {
		cobra.CheckErr(flags.MarkHidden(name))
	}
	flags.IntVar(&f.limits.Sessions, "sessions", validator.DefaultSessions, "`number` of ranges compared at once")
	flags.IntVar(&f.limits.RangeRows, "range-rows", validator.DefaultRangeRows, "`number` of rows in a range")
	flags.DurationVar(&f.limits.Patience, "patience", validator.DefaultPatience, "how long to wait for the target to reach the source's position")
}

// bench is a validator with what it was made of.
type bench struct {
	*validator.Validator
	target *postgres.Target
	close  func()
}

func (f *validatorFlags) checkedLimits(cmd *cobra.Command) (validator.Limits, error) {
	l, s := f.limits, f.dms.task.Validation
	if !cmd.Flags().Changed("sessions") {
		l.Sessions = cmp.Or(s.Sessions, l.Sessions)
	}
	if !cmd.Flags().Changed("range-rows") {
		l.RangeRows = cmp.Or(s.RangeRows, l.RangeRows)
	}
	l.Listed, l.TableListed, l.SkipLOBs = cmp.Or(s.Listed, validator.DefaultListed), cmp.Or(s.TableListed, validator.DefaultTableListed), s.SkipLOBs
	switch {
	case l.Sessions < 1 || l.Sessions > 256:
		return l, stop.Misuse("--sessions", "it is not from 1 to 256", "correct it")
	case l.RangeRows < 1 || l.RowsPerSecond < 0 || l.Patience <= 0:
		return l, stop.Misuse("--range-rows, --rows-per-second or --patience", "it is not above 0", "correct it")
	case !f.isDatabase() && !f.isPostgres():
		return l, stop.Misuse("--source", "only a running database can be compared", "give its oracle:// or postgres:// URL")
	}
	return l, nil
}

// prepare takes the task's own tables, unless flags choose them.
func (f *validatorFlags) prepare(cmd *cobra.Command) (_ *bench, err error) {
	ctx, v := cmd.Context(), &validator.Validator{Log: slog.Default()}
	if err := needDatabase(f.target); err != nil {
		return nil, err
	}
	if v.Limits, err = f.checkedLimits(cmd); err != nil {
		return nil, err
	}
	if v.Task, err = f.reach(ctx); err != nil {
		return nil, err
	}
	published, err := validator.ReadPublished(ctx, v.Task)
	if err != nil {
		return nil, noTask(v.Task, err)
	}
	from := f.sourceFlags
	if from.windowFlags, from.dictionary, from.mode = (windowFlags{}), "", ""; from.tables+from.mappings == "" {
		from.tables = published.List()
	}
	if v.Rules, err = from.rules(v.Task.Name); err != nil {
		return nil, err
	}
	opened, err := from.open(v.Rules, moment.Window{UntilCaughtUp: true})
	if err != nil {
		return nil, err
	}
	var source interface {
		validator.Source
		Close()
	}
	switch d := opened.(type) {
	case *captureoracle.Database:
		v.Catalog, source = d, oraclereader.New(d.Source, v.Sessions, v.Log)
	case *capturepostgres.Database:
		v.Catalog, source = d, postgresreader.NewSource(d, v.Sessions)
	}
	v.Source = source
	if err := v.Survey(ctx, published); err != nil {
		return nil, err
	}
	applied, err := f.dms.openTarget(f.target, v.Task.Name)
	if err != nil {
		return nil, err
	}
	target := postgresreader.NewTarget(applied, v.Task.Name)
	v.Target = target
	return &bench{v, applied, func() { source.Close(); target.Close() }}, nil
}

// unlessInterrupted keeps a signal from giving status 0, which says that all is equal.
func unlessInterrupted(cmd *cobra.Command, err error) error {
	if cmd.Context().Err() == nil || errors.Is(err, errReported) {
		return err
	}
	return &stop.Error{Subject: cmd.Name(), Problem: "a signal ended it before it had finished", Remedy: "run it again; `validate --resume` keeps what was done"}
}
