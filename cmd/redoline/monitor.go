package main

import (
	"log/slog"

	"redoline/applier"
	"redoline/applier/kafka"
	"redoline/applier/postgres"
	"redoline/health"
	"redoline/pkg/topics"
	"redoline/validator"
	postgresreader "redoline/validator/postgres"
)

// questionsFor returns nil for no target.
func questionsFor(url string, task topics.Task) (*health.Questions, error) {
	if url == "" {
		return nil, nil
	} else if kafka.IsURL(url) {
		target, err := kafka.New(url, task)
		if err != nil {
			return nil, err
		}
		return questionsOfTopics(target), nil
	}
	target, err := postgres.New(url, task.Name, slog.Default())
	if err != nil {
		return nil, err
	}
	return &health.Questions{Name: target.String(), Status: target.Status, Validations: postgresreader.NewTarget(target, task.Name).Summaries}, nil
}

// exportValidations adds to an applier's metrics the results that its target holds.
func exportValidations(a *applier.Applier) {
	if target, ok := a.Target.(*postgres.Target); ok {
		a.Metrics.MustRegister(validator.Collector(postgresreader.NewTarget(target, a.Task.Name).Summaries))
	}
}
