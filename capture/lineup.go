package capture

import (
	"cmp"
	"context"
	"slices"
	"time"

	"redoline/pkg/plans"
)

// lineup holds the loads that can get on between two reviews of them all, which [plans.Rest] spaces.
type lineup struct {
	// begun are being cut or read. next wait for room, the most urgent first.
	begun, next []*load
	// waiting is set if a load has been seen to wait for the log.
	waiting bool
	// due is when all must be reviewed again.
	due time.Time
}

func (l *lineup) isDue() bool { return !time.Now().Before(l.due) }

// review steps every load that is under way, and lines them up anew.
func (l *lineup) review(ctx context.Context, all []*load) error {
	active := slices.DeleteFunc(slices.Clone(all), func(d *load) bool { return !d.underWay() })
	*l = lineup{due: time.Now().Add(plans.Rest(len(active)))}
	for _, d := range active {
		d.findMember()
	}
	slices.SortStableFunc(active, byUrgency)
	queued := countQueued(active)
	for _, d := range active {
		if err := l.step(ctx, d, &queued); err != nil {
			return err
		} else if d.Phase == plans.Pending && !d.working {
			l.next = append(l.next, d)
		}
	}
	return nil
}

// advance steps the loads that have begun, and as many more as there is room for.
func (l *lineup) advance(ctx context.Context) error {
	begun, queued := l.begun, countQueued(l.begun)
	for l.begun = nil; len(begun) > 0 || len(l.next) > 0 && l.next[0].loads.hasRoom(queued); {
		var d *load
		if len(begun) > 0 {
			d, begun = begun[0], begun[1:]
		} else {
			d, l.next = l.next[0], l.next[1:]
		}
		if !d.underWay() {
			continue
		}
		d.findMember()
		if err := l.step(ctx, d, &queued); err != nil {
			return err
		}
	}
	return nil
}

func (l *lineup) step(ctx context.Context, d *load, queued *int) error {
	before := d.queued()
	waiting, err := d.step(ctx, d.loads.hasRoom(*queued))
	l.waiting, *queued = l.waiting || waiting, *queued+d.queued()-before
	if d.underWay() && (d.working || d.Phase == plans.Reading) {
		l.begun = append(l.begun, d)
	}
	return err
}

// reader returns the load whose chunk is to be read next, or nil.
func (l *lineup) reader() (first *load) {
	for _, d := range l.begun {
		if len(d.unread) > 0 && d.underWay() && time.Now().After(d.resumeAt) && (first == nil || byUrgency(d, first) < 0) {
			first = d
		}
	}
	return first
}

func byUrgency(a, b *load) int {
	return cmp.Or(cmp.Compare(b.order, a.order), cmp.Compare(a.ID, b.ID))
}

func countQueued(loads []*load) (chunks int) {
	for _, d := range loads {
		chunks += d.queued()
	}
	return chunks
}
