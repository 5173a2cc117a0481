package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"redoline/capture"
	"redoline/capture/oracle"
	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/logfile"
	"redoline/capture/preview"
	"redoline/pkg/finding"
	"redoline/pkg/mapping"
	"redoline/pkg/moment"
	"redoline/pkg/plans"
	"redoline/pkg/stop"
	"redoline/pkg/table"
)

// databaseFlags say how to reach a running Oracle and its logs.
type databaseFlags struct{ url, primary, asm, localLogs, reader string }

func (f *databaseFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "source", "", "`URL` of the source: oracle://USER:PASSWORD@HOST:PORT/SERVICE, postgres://USER:PASSWORD@HOST:PORT/DATABASE, or file://FOLDER for archived logs")
	flags.StringVar(&f.reader, "reader", "", "logminer or binary (default: binary on a standby, logminer on a primary)")
	flags.StringVar(&f.primary, "primary", "", "`URL` of a standby's primary, asked once for its open transactions")
	flags.StringVar(&f.asm, "asm", "", "`URL` of the ASM instance, for the binary reader")
	flags.StringVar(&f.localLogs, "local-logs", "", "let the binary reader open logs on this host: give `FOLDER`, or FOLDER=MOUNT if the server's folder has another name here")
	require(cmd, "source")
}

func (f *databaseFlags) database(rules mapping.Rules) (*oracle.Database, error) {
	d := &oracle.Database{Method: oracle.Method(f.reader), Rules: rules, Log: slog.Default()}
	var problems []error
	parse := func(flag, url string) *connect.Source {
		if url == "" {
			return nil
		}
		source, err := connect.Parse(url)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", flag, err))
		}
		return source
	}
	d.Source, d.Primary, d.ASM = parse("--source", f.url), parse("--primary", f.primary), parse("--asm", f.asm)
	if d.Method != "" && d.Method != oracle.Binary && d.Method != oracle.LogMiner {
		problems = append(problems, stop.Misuse("--reader "+f.reader, "there is no such reader", "give logminer or binary"))
	}
	if f.localLogs != "" {
		from, to, _ := strings.Cut(f.localLogs, "=")
		d.Local = &logfile.Local{From: from, To: cmp.Or(to, from)}
	}
	return d, errors.Join(problems...)
}

func (f *databaseFlags) isDatabase() bool {
	return strings.HasPrefix(strings.ToLower(f.url), "oracle://")
}

func addTablesFlag(cmd *cobra.Command, tables *string) {
	cmd.Flags().StringVar(tables, "tables", "", "the source's tables, as a `list` such as 'HR.%,SALES.ORDERS'")
	require(cmd, "tables")
}

// mappingFlags choose and shape a task's tables.
type mappingFlags struct{ tables, mappings string }

func (f *mappingFlags) add(cmd *cobra.Command) {
	addTablesFlag(cmd, &f.tables)
	optional(cmd, "tables")
	cmd.Flags().StringVar(&f.mappings, "table-mappings", "", "DMS table mappings `file`, in the place of --tables")
}

func (f *sourceFlags) rules(task string) (mapping.Rules, error) {
	options := f.dms.mappingOptions()
	options.Task, options.Tables, options.KeepCase = task, f.tables, f.isPostgres()
	switch {
	case f.mappings != "":
		return mapping.Read(f.mappings, options)
	case f.tables == "":
		return mapping.Rules{}, stop.Misuse("--tables", "no table is selected", "give --tables 'HR.%,SALES.ORDERS', or --table-mappings FILE")
	}
	rules, err := mapping.Parse(f.tables)
	return rules.With(options), err
}

// logFlags say which log to read. Tasks for which they are equal share the reading.
type logFlags struct {
	databaseFlags
	windowFlags
	dictionary string
}

// sourceFlags say what to capture.
type sourceFlags struct {
	logFlags
	mappingFlags
	mode string
	dms  settingsFlags
}

func (f *sourceFlags) add(cmd *cobra.Command) {
	f.databaseFlags.add(cmd)
	f.windowFlags.add(cmd)
	f.mappingFlags.add(cmd)
	f.dms.add(cmd)
	cmd.Flags().StringVar(&f.dictionary, "dictionary", "", "JSON `file` that describes the tables as they are at the start; a folder of logs needs one")
	cmd.Flags().StringVar(&f.mode, "mode", "", "full-load, cdc or full-load-and-cdc (default: as the task last ran; for a new one full-load-and-cdc, or cdc from a folder)")
}

func (f *sourceFlags) checkMode() error {
	switch mode := plans.Mode(f.mode); {
	case !slices.Contains([]plans.Mode{"", plans.CDC, plans.FullLoad, plans.FullLoadAndCDC}, mode):
		return stop.Misuse("--mode "+f.mode, "there is no such mode", "give full-load, cdc or full-load-and-cdc")
	case f.isDatabase() && mode != plans.CDC && !f.start.IsZero():
		return stop.Misuse("--start-at", "a load reads the tables as they are now, and chooses its own start", "give --mode cdc, or leave --start-at out")
	}
	return nil
}

// source is a source that can also be checked.
type source interface {
	capture.Source
	preview.Source
	Check(context.Context) ([]finding.Finding, []*table.Table)
}

func (f *sourceFlags) open(rules mapping.Rules, w moment.Window) (source, error) {
	if err := errors.Join(f.check(), f.checkMode()); err != nil {
		return nil, err
	}
	w.Start, w.Stop = f.start.Moment, f.stop.Moment
	if folder, ok := strings.CutPrefix(f.url, "file://"); ok && folder != "" {
		return f.archive(folder, rules, w)
	}
	if f.isPostgres() {
		return f.postgres(rules, w)
	}
	if !f.isDatabase() {
		return nil, stop.Misuse("--source", "it is not a source that Redoline reads", "give oracle://USER:PASSWORD@HOST:PORT/SERVICE, postgres://USER:PASSWORD@HOST:PORT/DATABASE, or file://FOLDER")
	}
	return f.oracle(rules, w)
}

func (f *sourceFlags) oracle(rules mapping.Rules, w moment.Window) (*oracle.Database, error) {
	flags := f.databaseFlags
	flags.url, _ = f.dms.source.URL(f.url) // Given a URL, it only adds options.
	d, err := flags.database(rules)
	d.Copies = f.dms.logCopies()
	d.Window, d.DictionaryFile, d.Loads = w, f.dictionary, f.mode != string(plans.CDC)
	return d, err
}

func (f *sourceFlags) archive(folder string, rules mapping.Rules, w moment.Window) (source, error) {
	switch {
	case f.mode != "" && f.mode != "cdc":
		return nil, stop.Misuse("--mode "+f.mode, "archived logs hold only changes", "give --mode cdc")
	case f.reader != "" && f.reader != string(oracle.Binary):
		return nil, stop.Misuse("--reader "+f.reader, "only the binary reader works without a database", "leave the flag out")
	case f.dictionary == "":
		return nil, stop.Misuse("--dictionary", "archived logs name their tables only by number, so they need a dictionary", "give --dictionary FILE")
	}
	if plain, err := url.PathUnescape(folder); err == nil {
		folder = plain
	}
	return oracle.NewArchive(folder, f.dictionary, rules, w, slog.Default())
}
