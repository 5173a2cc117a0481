package kafka

import (
	"context"
	"maps"
	"os"
	"os/user"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"redoline/applier"
	"redoline/pkg/finding"
	"redoline/pkg/stop"
	"redoline/pkg/table"
)

// lateAfter allows for clocks that differ.
const lateAfter = 10 * time.Second

// Status returns the target's account of the task, whether an applier runs or not.
func (t *Target) Status(ctx context.Context) (applier.Status, error) {
	if l := t.leading.Load(); l != nil && l.alive.Err() == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		return t.statusOf(l.ledger, true), nil
	}
	known, err := t.glance(ctx)
	if err != nil {
		return applier.Status{}, err
	}
	return t.statusOf(known, !known.isVacant() && time.Since(known.pulse.Time) < lateAfter), nil
}

func (t *Target) statusOf(known *ledger, running bool) applier.Status {
	task, at := known.task, known.task.Position
	s := applier.Status{
		Task: t.cluster.Name, ID: task.ID, Running: running,
		Position: at.Source, Offset: at.Offset, Published: at.Published, CommitTime: at.CommitTime, AppliedAt: task.AppliedAt,
		Transactions: task.Transactions, Changes: task.Changes, Skipped: task.Skipped, Stop: task.Stop, Loads: known.loads(),
	}
	switch {
	case task.ID == "":
		s.State = applier.NeverApplied
	case s.Stop != nil:
		s.State = applier.Stopped
	case s.Running:
		s.State = applier.Applying
	default:
		s.State = applier.NotRunning
	}
	for _, m := range known.members {
		if m.Diverged != nil && m.Selected {
			s.Diverged = append(s.Diverged, *m.Diverged)
		}
	}
	slices.SortFunc(s.Diverged, func(a, b applier.DivergedTable) int { return a.Name.Compare(b.Name) })
	return s
}

// Skip lets the applier pass a stop, and records who asked for that.
func (t *Target) Skip(ctx context.Context, s *applier.Stop) error {
	client, err := t.cluster.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	who, _ := os.Hostname()
	if u, err := user.Current(); err == nil {
		who = u.Username + "@" + who
	}
	return t.post(ctx, client, entry{Skip: &skipRecord{Stop: *s, User: who, Time: time.Now().UTC()}})
}

// Tables returns those that the task has given the target.
func (t *Target) Tables(ctx context.Context) ([]table.Name, error) {
	known, err := t.glance(ctx)
	if err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Keys(known.members), table.Name.Compare), nil
}

// Retire deletes the ledger, and keeps the tables' topics.
func (t *Target) Retire(ctx context.Context) error {
	if s, err := t.Status(ctx); err != nil {
		return err
	} else if s.Running {
		return &stop.Error{Subject: t.String(), Problem: "an applier is writing them", Remedy: "stop that first", Misconfigured: true}
	}
	client, err := t.cluster.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = kadm.NewClient(client).DeleteTopic(ctx, t.ledgerTopic())
	return t.cluster.Explain(err)
}

// Check tests whether the cluster is ready for the tables. It changes nothing.
func (t *Target) Check(ctx context.Context, tables []*table.Table) []finding.Finding {
	findings, err := t.check(ctx, tables)
	if err != nil {
		findings = append(findings, finding.FromError(err, t.String(), "see the broker's log"))
	}
	return findings
}

func (t *Target) check(ctx context.Context, tables []*table.Table) (findings []finding.Finding, err error) {
	known, err := t.glance(ctx)
	if err != nil {
		return nil, err
	}
	client, err := t.cluster.Client()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	admin, names := kadm.NewClient(client), make([]string, len(tables))
	for i, definition := range tables {
		if names[i] = known.topicOf(t.prefix, definition.Name); known.outputs[definition.Name] == nil {
			known.add(entry{Output: &output{Table: definition.Name, Topic: names[i]}})
		}
	}
	details, err := t.describe(ctx, admin, names...)
	if err != nil {
		return nil, err
	}
	for _, definition := range tables {
		o := known.outputs[definition.Name]
		report := func(severity finding.Severity, problem, fix string) {
			findings = append(findings, finding.Finding{Severity: severity, Subject: "table " + o.Table.String(), Problem: problem, Fix: fix})
		}
		switch {
		case o.ID != "" && o.ID != details[o.Topic].ID.String():
			report(finding.Error, "its topic "+o.Topic+" was deleted, and its rows with it", t.reload(o.Table))
		case o.ID == "" && details.Has(o.Topic):
			report(finding.Warning, "its topic "+o.Topic+" exists, which is a stop if it has records", "give --target another prefix, or delete the topic")
		case len(definition.Key) == 0:
			report(finding.Warning, "it has no key, so its topic has one partition and no compaction, and most sinks can only append its events",
				"give it a primary key, at the source or in a table mapping")
		}
	}
	return findings, t.checkFormat(known)
}
