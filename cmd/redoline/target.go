package main

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"redoline/applier"
	"redoline/applier/kafka"
	"redoline/applier/postgres"
	"redoline/capture/retire"
)

func addTargetFlag(cmd *cobra.Command, url *string) {
	cmd.Flags().StringVar(url, "target", "", "`URL` of the target, as postgres://USER:PASSWORD@HOST/DATABASE, or kafka:// for a topic per table")
}

// eitherTarget is what commands ask of a target of either kind.
type eitherTarget interface {
	retire.Target
	Status(context.Context) (applier.Status, error)
	Skip(context.Context, *applier.Stop) error
}

// openEither uses the flags of Kafka only for a target that is there.
func (f *taskFlags) openEither(url string) (eitherTarget, error) {
	if !kafka.IsURL(url) {
		return postgres.New(url, f.name, slog.Default())
	}
	task, err := f.task()
	if err != nil {
		return nil, err
	}
	return kafka.New(url, task)
}
