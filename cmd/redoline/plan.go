package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"redoline/applier/postgres"
	"redoline/capture"
	"redoline/capture/preview"
	"redoline/pkg/dms"
	"redoline/pkg/moment"
	"redoline/pkg/plans"
	"redoline/pkg/stop"
)

type planFlags struct {
	sourceFlags
	task   string
	chunk  size
	split  int
	asJSON bool
}

func planCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show the tables, target DDL and chunks that a task would have",
		Long: `Plan changes nothing. It prints SQL, with all else in comments: each table's size
and chunks, what the target will lack and why, and a split into tasks that cuts no
foreign key. With no --source it checks the configuration files alone. It exits
with 2 if the task could not run.`,
		Example: `  redoline plan --source oracle://redoline:secret@db:1521/HR --tables 'HR.%'
  redoline plan --table-mappings mappings.json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := needOneTask(cmd, f.task, f.mappingFlags); err != nil {
				return err
			}
			plan, err := f.plan(cmd.Context())
			if err != nil {
				return errors.Join(f.dms.err, err)
			}
			if f.asJSON {
				err = printJSON(cmd.OutOrStdout(), struct {
					*preview.Plan
					Settings dms.Report `json:"settings,omitempty"`
				}{plan, f.dms.report()})
			} else if printSettings(cmd.OutOrStdout(), f.dms.report()); f.dms.err == nil {
				printPlan(cmd.OutOrStdout(), plan)
			}
			err = errors.Join(err, f.dms.err)
			for _, p := range plan.Problems {
				err = errors.Join(err, stop.Misuse(p.Subject, p.Problem, p.Fix))
			}
			return err
		},
	}
	f.add(cmd)
	optional(cmd, "source")
	flags := cmd.Flags()
	flags.StringVar(&f.task, "task", "", "`name` of the task, where a file holds several")
	addChunkFlag(cmd, &f.chunk)
	flags.IntVar(&f.split, "split", 4, "`number` of tasks to split the tables into, at most")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	return cmd
}

func (f *planFlags) plan(ctx context.Context) (_ *preview.Plan, err error) {
	o := preview.Options{Target: postgres.Preview, Tasks: f.split, Sessions: cmp.Or(f.dms.task.LoadSessions, capture.DefaultLoadSessions)}
	o.Hints = capture.Hints{ChunkBytes: int64(f.chunk), Whole: plans.Mode(f.mode) != plans.FullLoad}
	switch {
	case f.split < 1:
		return nil, stop.Misuse("--split", "it is less than 1", "give the number of tasks wanted")
	case f.url == "" && f.dictionary != "":
		return nil, stop.Misuse("--dictionary", "it describes a source, and none is given", "add --source file://FOLDER")
	}
	if f.tables+f.mappings == "" && f.dms.taskFile+f.dms.sourceText+f.dms.targetText != "" {
		return &preview.Plan{Tables: []preview.Table{}}, nil
	}
	if o.Rules, err = f.rules(f.task); err != nil {
		return nil, err
	}
	if f.url != "" && f.dms.err == nil {
		opened, err := f.open(o.Rules, moment.Window{UntilCaughtUp: true})
		if err != nil {
			return nil, err
		}
		o.Source = opened
		if loadable, ok := opened.(capture.Loadable); ok && plans.Mode(f.mode) != plans.CDC {
			o.Loader = loadable.Loader(o.Sessions)
			defer o.Loader.Close()
		}
	}
	return preview.Make(ctx, o)
}

// lineBreaks would end a comment, and make SQL of the rest of a name.
var lineBreaks = strings.NewReplacer("\n", "\n-- ", "\r", "\n-- ")

func comment(w io.Writer, prefix string, lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(w, "--", lineBreaks.Replace(prefix+line))
	}
}

func printSQL(w io.Writer, statements []string) {
	for _, sql := range statements {
		fmt.Fprintf(w, "%s;\n", sql)
	}
}

func printSettings(w io.Writer, report dms.Report) {
	for _, e := range report {
		comment(w, "", e.String())
	}
	for _, n := range report.Notices() {
		comment(w, "Notice: ", n.Subject+": "+n.Problem)
		comment(w, "  Remedy: ", n.Fix)
	}
	if len(report) > 0 {
		fmt.Fprintln(w)
	}
}

func printPlan(w io.Writer, p *preview.Plan) {
	comment(w, "Notice: ", p.Notices...)
	if len(p.Tables)+len(p.Problems) == 0 {
		comment(w, "", "The configuration is sound. There is no table to show.")
		return
	}
	var foreignKeys []string
	for _, t := range p.Tables {
		comment(w, "", fmt.Sprintf("%s becomes %s", t.Source, t.Target))
		if t.Cut != "" {
			comment(w, "", fmt.Sprintf("Size: %s. Chunks: %d (%s)", humanize.IBytes(uint64(t.Bytes)), t.Chunks, t.Cut))
		}
		comment(w, "Notice: ", t.Notices...)
		comment(w, "Left out: ", t.LeftOut...)
		printSQL(w, t.Statements)
		fmt.Fprintln(w)
		foreignKeys = append(foreignKeys, t.ForeignKeys...)
	}
	if len(foreignKeys) > 0 {
		printSQL(w, foreignKeys)
		fmt.Fprintln(w)
	}
	comment(w, "Left out: ", p.LeftOut...)
	comment(w, "", "A split into tasks that cuts no foreign key:")
	for i, task := range p.Split {
		size := ""
		if task.Bytes > 0 {
			size = " (" + humanize.IBytes(uint64(task.Bytes)) + ")"
		}
		comment(w, "", fmt.Sprintf("  %d%s: %s", i+1, size, task.List()))
	}
}
