package postgres_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"redoline/applier"
	"redoline/capture"
	"redoline/pkg/moment"
)

func (r *route) replay(replay applier.Replay) error {
	r.flush()
	session, err := r.target().LeadNow(r.t.Context())
	if err != nil {
		return err
	}
	defer func() {
		session.Close()
		r.await("the lock released", func() bool { return !r.status().Running })
	}()
	replay.Task, replay.Seek = r.task, capture.Seek
	plan, err := replay.Plan(r.t.Context(), session.Position())
	if err != nil {
		return err
	}
	return plan.Apply(r.t.Context(), session)
}

func after(position uint64) applier.Replay {
	return applier.Replay{Start: moment.Moment{Position: position}}
}

// history commits, at each position from 101 on, two rows that hold it.
func history(r *route, commits int) {
	ledger := define("ledger", "n")
	for range commits {
		r.selects(ledger)
		n := fmt.Sprint(r.position + 1)
		r.commit(ins(ledger, "a"+n, n), ins(ledger, "b"+n, n))
	}
	r.selects(ledger)
}

func TestReplayStartsAtATransactionsEdge(t *testing.T) {
	t.Parallel()
	r := newRoute(t)
	history(r, 600)
	for want, replay := range map[string]applier.Replay{
		"551,300":  after(550),
		"-,0":      after(700),
		"102,1198": {Offset: 2},
		"690,22":   {Start: moment.Moment{Time: firstCommit.Add(690 * time.Second)}},
	} {
		r.exec("DROP SCHEMA IF EXISTS redoline_control CASCADE; DROP TABLE IF EXISTS ledger")
		must(t, r.replay(replay))
		r.apply()
		r.expect("SELECT min(n), count(*) FROM ledger", want)
		if s := r.status(); s.Published != r.published {
			t.Errorf("%d changes are published, and status is %+v", r.published, s)
		}
	}
}

func TestReplayReadsOnlyFromShortlyBeforeItsStart(t *testing.T) {
	t.Parallel()
	r, ledger := newRoute(t), define("ledger", "n")
	history(r, 5)
	r.sequence++ // No reader gets past this hole.
	history(r, 1500)
	// The bisection ends inside this transaction.
	r.publish(slices.Repeat([]entry{ins(ledger, "a", "0")}, 5000), true)
	long := r.position
	r.watermark("")
	history(r, 2)
	r.flush()
	r.expire(4)
	for _, replay := range []applier.Replay{after(long), {Start: moment.Moment{Time: firstCommit.Add(time.Duration(long+1) * time.Second)}}} {
		r.exec("DROP SCHEMA IF EXISTS redoline_control CASCADE; DROP TABLE IF EXISTS ledger")
		must(t, r.replay(replay))
		if s := r.status(); s.Position != long || s.Published != r.published-4 {
			t.Errorf("from %s: want position %d with %d changes before it, and status is %+v", replay.Start, long, r.published-4, s)
		}
		r.apply()
		r.expect("SELECT min(n), count(*) FROM ledger", fmt.Sprint(long+1, ",4"))
	}
}

func TestReplayRefusals(t *testing.T) {
	t.Parallel()
	r := newRoute(t)
	history(r, 3)
	end := r.serve(r.applier())
	r.awaitApplied()
	expectStop(t, r.replay(after(103)), "an applier is writing")
	end()
	r.await("the lock released", func() bool { return !r.status().Running })
	expectStop(t, r.replay(after(102)), "already at position 103", "restore")
	expectStop(t, r.replay(after(999)), "does not reach 999")

	history(r, 2)
	must(t, r.replay(after(103)))
	if s := r.status(); len(s.Diverged) != 0 {
		t.Errorf("nothing was passed over, and status is %+v", s)
	}
	must(t, r.replay(after(104)))
	r.apply()
	r.expect("SELECT DISTINCT n FROM ledger", "101 102 103 105")
	if s := r.status(); len(s.Diverged) != 1 {
		t.Errorf("a transaction was passed over, and status is %+v", s)
	}

	r.expire(10)
	r.exec("DROP SCHEMA redoline_control CASCADE")
	expectStop(t, r.replay(after(101)), "no longer reaches back")
}

func TestReplayOverExpiredCommitsOfTheSamePosition(t *testing.T) {
	t.Parallel()
	r, ledger := newRoute(t), define("ledger", "n")
	r.selects(ledger)
	r.commit(ins(ledger, "a", "1"))
	r.apply()
	r.position--
	r.commit(ins(ledger, "b", "2"))
	r.selects(ledger)
	r.flush()
	r.expire(r.status().Offset + 1)
	must(t, r.replay(after(101)))
	if s := r.status(); len(s.Diverged) != 1 {
		t.Errorf("a transaction was passed over, and status is %+v", s)
	}
}

func TestDivergenceFromAReplayOutlastsARename(t *testing.T) {
	t.Parallel()
	r, old, renamed := newRoute(t), define("old", "n"), define("renamed", "n")
	r.selects(old)
	r.commit(ins(old, "a", "1"))
	r.apply()
	r.commit(ins(old, "b", "2"))
	r.commit(r.alter(old, renamed, nil))
	r.selects(renamed)
	must(t, r.replay(after(102)))
	r.apply()
	r.expect("TABLE renamed", "1")
	if s := r.status(); len(s.Diverged) != 1 || s.Diverged[0].Name != renamed.Name {
		t.Errorf("a transaction was passed over, and status is %+v", s)
	}
}

func TestPublishedIsExactBetweenWatermarks(t *testing.T) {
	t.Parallel()
	r, a := newRoute(t), define("a", "id*")
	r.selects(a)
	r.publish([]entry{gap(a, "unknown"), gap(a, "unknown"), ins(a, "a", "1")}, true)
	r.publish([]entry{del(a, "b", "2")}, true)
	r.stops("a gap")
	r.skip()
	r.stops("lacks a row")
	if s := r.status(); s.Published != 3 {
		t.Errorf("status is %+v", s)
	}
}

// expire removes the changes before offset.
func (r *route) expire(offset int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(r.task.Changes(), 0, offset, -1)
	_, err := kadm.NewClient(r.client).DeleteRecords(r.t.Context(), offsets)
	must(r.t, err)
}
