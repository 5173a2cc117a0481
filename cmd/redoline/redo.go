package main

import (
	"cmp"
	"log/slog"

	"github.com/spf13/cobra"

	"redoline/capture/oracle/dump"
	"redoline/pkg/mapping"
	"redoline/pkg/stop"
)

func redoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "redo",
		Short:   "Work with Oracle's redo logs, without Kafka",
		Example: `  redoline redo dump --json /backup/logs/*.arc`,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(dumpCommand(), dictionaryCommand(), compareCommand())
	return cmd
}

func dumpCommand() *cobra.Command {
	var (
		d      dump.Dump
		memory memoryFlags
		tables string
	)
	cmd := &cobra.Command{
		Use:   "dump FILE...",
		Short: "Print the committed row changes in archived logs",
		Long: `Dump prints the row changes that commit in the given logs or folders, in commit
order. Without a dictionary it prints every table's stored bytes as hex, keyed by
position, and the text of DDL. A change that it cannot decode is printed as a gap.`,
		Example: `  redoline redo dump --json arch1_15_1224959854.dbf arch1_16_1224959854.dbf
  redoline redo dump --dictionary hr.json --tables 'HR.JOBS' /backup/logs`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			if d.Dictionary == "" && cmd.Flags().Changed("tables") {
				return stop.Misuse("--tables", "logs name their tables only by number", "give --dictionary too")
			}
			if d.Rules, err = mapping.Parse(cmp.Or(tables, "%.%")); err != nil {
				return err
			}
			boundHeap(muchGarbage, int64(memory.budget))
			d.Paths, d.Memory, d.SpillDir, d.Log = paths, int64(memory.budget), memory.spillDir, slog.Default()
			return d.Run(cmd.Context(), cmd.OutOrStdout())
		},
	}
	memory.add(cmd)
	cmd.Flags().StringVar(&d.Dictionary, "dictionary", "", "JSON `file` that names and decodes the tables")
	cmd.Flags().StringVar(&tables, "tables", "", "`list` of the dictionary's tables to print, such as 'HR.%' (default all)")
	cmd.Flags().BoolVar(&d.Style.JSON, "json", false, "print a JSON object for each change")
	return cmd
}
