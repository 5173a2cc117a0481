package main

import (
	"context"
	"errors"
	"log/slog"

	"redoline/applier"
	"redoline/applier/kafka"
	"redoline/health"
	"redoline/pkg/finding"
	"redoline/pkg/moment"
	"redoline/pkg/stop"
	"redoline/pkg/table"
	"redoline/pkg/topics"
	"redoline/validator"
)

// needDatabase refuses topics as the target of a command that works on tables.
func needDatabase(url string) error {
	if kafka.IsURL(url) {
		return stop.Misuse("--target", "this command needs a PostgreSQL target, and these are Kafka topics",
			"to make a topic equal to its table again, run `redoline reload`; to start afresh, give the applier another prefix")
	}
	return nil
}

func openTopics(a *applier.Applier, url string) (*kafka.Target, error) {
	target, err := kafka.New(url, a.Task)
	if err == nil {
		target.Memory, target.SpillDir = a.Memory, a.SpillDir
	}
	return target, err
}

func questionsOfTopics(target *kafka.Target) *health.Questions {
	none := func(context.Context) ([]*validator.Result, error) { return nil, nil }
	return &health.Questions{Name: target.String(), Journal: target.IsJournal(), Status: target.Status, Validations: none}
}

// checkWholeRows finds nothing in a source that cannot be asked, such as a folder.
func checkWholeRows(ctx context.Context, s source) ([]finding.Finding, error) {
	if asked, ok := s.(interface {
		CheckWholeRows(context.Context) ([]finding.Finding, error)
	}); ok {
		return asked.CheckWholeRows(ctx)
	}
	return nil, nil
}

// needWholeRows refuses, before anything is published, tables that topics cannot follow.
func (f *runFlags) needWholeRows(ctx context.Context) error {
	if !kafka.IsURL(f.apply.target) {
		return nil
	}
	rules, err := f.rules(f.name)
	if err != nil {
		return err
	}
	s, err := f.open(rules, moment.Window{UntilCaughtUp: true})
	if err != nil {
		return err
	}
	findings, err := checkWholeRows(ctx, s)
	if !stop.Is(err) {
		err = nil // Capture meets the same fault, and waits for it to pass or explains it.
	}
	for _, found := range findings {
		if found.Severity == finding.Error {
			err = errors.Join(err, &stop.Error{Subject: "table " + found.Subject, Problem: found.Problem, Remedy: found.Fix})
		} else {
			slog.Warn(found.Subject+": "+found.Problem, "task", f.name, "remedy", found.Fix)
		}
	}
	return err
}

// checkTopics is the part of the check command for this target. The source may be nil.
func checkTopics(ctx context.Context, url string, task topics.Task, s source, tables []*table.Table) (findings []finding.Finding, err error) {
	target, err := kafka.New(url, task)
	if err != nil {
		return nil, err
	}
	if len(tables) > 0 {
		if findings, err = checkWholeRows(ctx, s); err != nil {
			findings = append(findings, finding.FromError(err, "the source", "run the check again"))
		}
	}
	return append(findings, target.Check(ctx, tables)...), nil
}
