package main

import (
	"bytes"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"redoline/pkg/mapping"
)

func dictionaryCommand() *cobra.Command {
	var (
		source databaseFlags
		tables string
	)
	cmd := &cobra.Command{
		Use:   "dictionary [FILE]",
		Short: "Write a database's dictionary, for reading its logs without it",
		Long: `Dictionary writes the tables' definitions as JSON, to FILE or standard output.
Keep it with the archived logs: it serves those from now on.`,
		Example: `  redoline redo dictionary --source oracle://redoline:secret@db:1521/HR --tables 'HR.%' hr.json`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, file []string) error {
			rules, err := mapping.Parse(tables)
			if err != nil {
				return err
			}
			database, err := source.database(rules)
			if err != nil {
				return err
			}
			d, scn, err := database.Dictionary(cmd.Context())
			if err != nil {
				return err
			}
			slog.Info("read the dictionary", "tables", len(d.Tables), "scn", scn)
			if len(file) == 0 {
				return d.Write(cmd.OutOrStdout())
			}
			var text bytes.Buffer
			if err := d.Write(&text); err != nil {
				return err
			}
			return os.WriteFile(file[0], text.Bytes(), 0o644)
		},
	}
	cmd.Flags().StringVar(&source.url, "source", "", "`URL` of the database, as oracle://USER:PASSWORD@HOST:PORT/SERVICE")
	cmd.Flags().StringVar(&tables, "tables", "%.%", "the tables, as a `list` such as 'HR.%,SALES.ORDERS'")
	require(cmd, "source")
	return cmd
}
