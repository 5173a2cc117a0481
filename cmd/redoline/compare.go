package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"redoline/capture/oracle/compare"
	"redoline/pkg/mapping"
	"redoline/pkg/moment"
	"redoline/pkg/stop"
)

func compareCommand() *cobra.Command {
	var (
		c       compare.Comparison
		source  databaseFlags
		stretch windowFlags
		memory  memoryFlags
		tables  string
	)
	cmd := &cobra.Command{
		Use:   "compare",
		Short: "Run both readers over the same logs, and report any difference",
		Long: `Compare reads a stretch of a running database's redo with the binary reader and
with LogMiner, and prints each transaction, row and value in which they differ.
By default the stretch runs from the log before the current one to now.
Exit status: 0 if they agree, 1 if they differ or either fails.`,
		Example: `  redoline redo compare --source oracle://redoline:secret@db:1521/HR --tables 'HR.%'
  redoline redo compare --source oracle://redoline:secret@db:1521/HR --tables 'HR.%' --start-at 2026-03-07T01:00:00Z --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			rules, err := mapping.Parse(tables)
			if err := errors.Join(err, stretch.check()); err != nil {
				return err
			}
			if strings.HasPrefix(source.url, "file://") {
				return stop.Misuse("--source", "LogMiner needs a running database", "give oracle://USER:PASSWORD@HOST:PORT/SERVICE")
			}
			source.reader = "" // A task's setting does not choose here.
			d, err := source.database(rules)
			if err != nil {
				return err
			}
			d.Window = moment.Window{Start: stretch.start.Moment, Stop: stretch.stop.Moment}
			boundHeap(muchGarbage, int64(memory.budget), int64(memory.budget))
			c.Memory, c.SpillDir = int64(memory.budget), memory.spillDir
			var summary compare.Summary
			if c.Binary, c.LogMiner, err = compare.Readers(cmd.Context(), *d); err == nil {
				summary, err = c.Run(cmd.Context(), cmd.OutOrStdout())
			}
			switch {
			case err != nil && cmd.Context().Err() != nil:
				return errors.New("the comparison was interrupted") // Status 0 would say that they agree.
			case err == nil && !summary.Agree():
				return errReported
			}
			return err
		},
	}
	source.add(cmd)
	cobra.CheckErr(errors.Join(cmd.Flags().MarkHidden("reader"), cmd.Flags().MarkHidden("primary")))
	cmd.Flags().Lookup("source").Usage = "`URL` of the database, as oracle://USER:PASSWORD@HOST:PORT/SERVICE"
	stretch.add(cmd)
	memory.add(cmd)
	addTablesFlag(cmd, &tables)
	cmd.Flags().BoolVar(&c.JSON, "json", false, "print a JSON object for each difference, and one for the summary")
	return cmd
}
