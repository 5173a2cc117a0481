package main

import (
	"github.com/spf13/cobra"

	"redoline/capture/tail"
)

func tailCommand() *cobra.Command {
	var (
		task    taskFlags
		stretch windowFlags
		offset  int64
		t       tail.Tail
	)
	cmd := &cobra.Command{
		Use:   "tail",
		Short: "Print a task's transactions",
		Long: `Tail prints the transactions on a task's topic, from the oldest unless told
otherwise, and waits for more. Columns that the source did not log are left out.`,
		Example: `  redoline tail --task hr --kafka localhost:9092
  redoline tail --task hr --kafka localhost:9092 --start-at 2267700 --until-caught-up --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := stretch.check(); err != nil {
				return err
			}
			if t.Task, err = task.reach(cmd.Context()); err != nil {
				return err
			}
			if t.Start, t.Stop = stretch.start.Moment, stretch.stop.Moment; cmd.Flags().Changed("offset") {
				t.Offset = &offset
			}
			return noTask(t.Task, t.Run(cmd.Context(), cmd.OutOrStdout()))
		},
	}
	task.add(cmd)
	stretch.add(cmd)
	cmd.Flags().Int64Var(&offset, "offset", 0, "begin with the first transaction at or after this Kafka offset")
	cmd.Flags().BoolVar(&t.UntilCaughtUp, "until-caught-up", false, "exit after all that is published now")
	cmd.Flags().BoolVar(&t.Style.JSON, "json", false, "print a JSON object for each change")
	return cmd
}
