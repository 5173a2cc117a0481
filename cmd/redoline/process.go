package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"redoline/applier"
	"redoline/applier/kafka"
	"redoline/health"
	"redoline/pkg/stop"
	"redoline/schemas/registry"
)

// process is the services that one command runs, for all its tasks.
type process struct {
	captures []capturing
	appliers []*applier.Applier
	monitors []*health.Monitor
	// schemas is nil if no service has any to serve.
	schemas *registry.Server
}

// job is a service that runs until its context ends.
type job = func(context.Context) error

func (p *process) schemaServer() *registry.Server {
	p.schemas = cmp.Or(p.schemas, new(registry.Server))
	return p.schemas
}

// addApplier takes the URL of a schema registry, or none.
func (p *process) addApplier(common *serviceFlags, f applyFlags, s *settingsFlags, remote string) error {
	a, err := newApplier(common, f, s)
	if err != nil {
		return err
	}
	m := &health.Monitor{Observer: health.Observer{Task: a.Task}, Applies: true, Counts: a.TableCounts}
	p.appliers, p.monitors = append(p.appliers, a), append(p.monitors, m)
	target, isTopics := a.Target.(*kafka.Target)
	if !isTopics {
		// The monitor connects by itself, so that the applier's session settings are not made for it.
		m.Observer.Target, err = questionsFor(s.target.URL(f.target), a.Task)
		return err
	}
	if m.Observer.Target, target.Server = questionsOfTopics(target), p.schemaServer(); remote != "" {
		target.Registry, err = registry.Remote(remote)
	}
	return err
}

// addCaptures comes after the appliers are added, whose monitors then serve both.
func (p *process) addCaptures(tasks []*captureFlags) (err error) {
	p.captures, err = newCaptures(tasks, p.schemaServer())
	for _, s := range p.captures {
		for _, t := range s.Tasks {
			at := slices.IndexFunc(p.monitors, func(m *health.Monitor) bool { return m.Observer.Task.Name == t.Name })
			if at < 0 {
				at, p.monitors = len(p.monitors), append(p.monitors, &health.Monitor{Observer: health.Observer{Task: t.Task}, Counts: t.TableCounts})
			}
			p.monitors[at].Started = s.Ready
		}
	}
	return err
}

func (p *process) applierOf(task string) *applier.Applier {
	return p.appliers[slices.IndexFunc(p.appliers, func(a *applier.Applier) bool { return a.Task.Name == task })]
}

func (p *process) budgets() (budgets []int64) {
	for _, s := range p.captures {
		budgets = append(budgets, s.Memory)
	}
	for _, a := range p.appliers {
		budgets = append(budgets, a.Memory)
	}
	return budgets
}

func (p *process) garbage() garbage {
	// PostgreSQL decodes its log far more slowly than capture takes it.
	if len(p.appliers) == 0 && !slices.ContainsFunc(p.captures, func(c capturing) bool { return !c.flags.isPostgres() }) {
		return littleGarbage
	}
	return muchGarbage
}

// serve listens as common says, gives the services their metrics, and runs the jobs.
func (p *process) serve(cmd *cobra.Command, common *serviceFlags, jobs []job) error {
	boundHeap(p.garbage(), p.budgets()...)
	endpoint, err := common.start(cmd, p.budgets(), p.schemas, p.monitors)
	if err != nil {
		return err
	}
	defer endpoint.close()
	for _, s := range p.captures {
		for _, t := range s.Tasks {
			t.Metrics = endpoint.metrics(t.Name)
		}
	}
	for _, a := range p.appliers {
		a.Metrics = endpoint.metrics(a.Task.Name)
		if exportValidations(a); len(p.appliers) > 1 {
			a.Log = a.Log.With("task", a.Task.Name)
		}
	}
	err = runAll(cmd.Context(), jobs...)
	// With --until-caught-up, status 0 tells a script that the target has everything.
	if common.untilCaughtUp && cmd.Context().Err() != nil && !stop.Is(err) {
		return &stop.Error{Subject: cmd.Name(), Problem: "a signal ended it before it had caught up", Remedy: "run it again, and it goes on from there"}
	}
	return err
}

// runAll runs the jobs side by side. The first that fails ends the others.
func runAll(ctx context.Context, jobs ...job) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := make(chan error)
	for _, run := range jobs {
		go func() { outcomes <- run(ctx) }()
	}
	for range jobs {
		if outcome := <-outcomes; outcome != nil && (err == nil || !errors.Is(outcome, context.Canceled)) {
			cancel()
			err = joinDistinct(err, outcome)
		}
	}
	return err
}

func joinDistinct(a, b error) error {
	if a != nil && b != nil && a.Error() == b.Error() {
		return a
	}
	return errors.Join(a, b)
}
