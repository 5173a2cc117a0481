package topics

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"

	"redoline/pkg/finding"
)

// Check tests whether the cluster is ready for the task. It creates nothing,
// and fences no capture.
func (t Task) Check(ctx context.Context) (findings []finding.Finding) {
	report := func(err error) bool {
		if err != nil {
			findings = append(findings, finding.FromError(t.Explain(err), t.cluster(), "see the broker's log"))
		}
		return err != nil
	}
	if report(t.Reach(ctx)) {
		return findings
	}
	client, err := t.Client()
	if report(err) {
		return findings
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	replicas, err := replicasFor(ctx, admin)
	if report(err) {
		return findings
	}
	for _, topic := range t.plans() {
		report(t.ensure(ctx, admin, admin.ValidateCreateTopics, topic, replicas))
	}
	if err := admin.FindTxnCoordinators(ctx, t.ID()).Error(); err != nil && !errors.Is(err, ctx.Err()) {
		findings = append(findings, finding.FromError(t.Explain(fmt.Errorf("find the transaction coordinator: %w", err)), t.cluster(),
			"set transaction.state.log.replication.factor and transaction.state.log.min.isr no higher than the number of brokers"))
	}
	if replicas < 3 {
		findings = append(findings, finding.Finding{
			Severity: finding.Warning, Subject: t.cluster(), Fix: "use three brokers for data that matters",
			Problem: fmt.Sprintf("it has %d of the three brokers that it takes to lose one with no loss of changes and no halt", replicas),
		})
	}
	return findings
}
