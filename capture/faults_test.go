package capture_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"redoline/capture"
	"redoline/schemas"
)

// injection makes the broker fail once, from now on.
type injection func(*rig, *kfake.Cluster)

func refuse(key kmsg.Key, with *kerr.Error) injection {
	return func(_ *rig, cluster *kfake.Cluster) { cluster.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: with}) }
}

// commitAndDeny carries out the next commit over another connection, and then says that it failed.
func commitAndDeny(r *rig, cluster *kfake.Cluster) {
	client, struck := r.client(), false
	cluster.ControlKey(kmsg.EndTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if struck {
			return nil, nil, false
		}
		struck = true
		response := request.ResponseKind().(*kmsg.EndTxnResponse)
		response.ErrorCode = kerr.UnknownServerError.Code
		cluster.SleepControl(func() {
			if _, err := client.Request(r.ctx, request); err != nil {
				r.Error(err)
			}
		})
		return response, nil, true
	})
}

func TestExactlyOnceThroughKafkasFaults(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		inject injection
		// applied is set if the commit takes effect all the same.
		applied bool
	}{
		"commit refused":      {inject: refuse(kmsg.EndTxn, kerr.UnknownServerError)},
		"commit denied after": {inject: commitAndDeny, applied: true},
		"transaction expired": {inject: refuse(kmsg.EndTxn, kerr.InvalidProducerEpoch)},
		"records refused":     {inject: refuse(kmsg.Produce, kerr.UnknownServerError)},
		"records lost":        {inject: refuse(kmsg.Produce, kerr.OutOfOrderSequenceNumber)},
	} {
		for shape, log := range map[string][]event{"small": interleaved, "huge": transaction("huge", 8000, 200)} {
			t.Run(name+"/"+shape, func(t *testing.T) {
				r, cluster := onFake(t)
				source := &script{log: log}
				s := r.service(source)
				atRecord(s, schemas.KindChange, 1, func() {
					c.inject(r, cluster)
					time.Sleep(110 * time.Millisecond) // Makes a commit due inside a huge transaction.
				})
				r.must(r.finish(r.ctx, s))
				r.wantOnce(log)
				if len(source.opens) != 2 || source.opens[1].Published != c.applied {
					t.Fatalf("the source was opened at %+v", source.opens)
				}
			})
		}
	}
}

func TestARecordThatKafkaWillNeverTakeIsAStop(t *testing.T) {
	r, cluster := onFake(t)
	s := r.service(&script{log: interleaved})
	atRecord(s, schemas.KindChange, 1, func() { refuse(kmsg.Produce, kerr.InvalidRecord)(r, cluster) })
	r.wantStop(r.finish(r.ctx, s), "INVALID_RECORD")
	r.must(r.run(&script{log: interleaved}))
	r.wantOnce(interleaved)
}

func TestAFaultWhileParkingIsOutlived(t *testing.T) {
	r, cluster := onFake(t)
	fault := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: r.task.Parked(), Err: kerr.UnknownServerError})
	log := []event{insert("a", "a1"), {action: parks}, commit("a")}
	r.must(r.run(&script{log: log}))
	if r.wantOnce(log); fault.Hits() != 1 {
		t.Fatalf("the fault struck %d times", fault.Hits())
	}
}

func TestAStopDoesNotWaitForABrokerThatNeverAnswers(t *testing.T) {
	r, cluster := onFake(t)
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	cluster.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		cancel()
		return nil, nil, true
	})
	s := r.service(&script{})
	if r.must(r.finish(ctx, s)); s.Began() {
		t.Fatal("capture began with nothing stored")
	}
}

func TestASecondCaptureFencesTheFirst(t *testing.T) {
	r := onKafka(t)
	log := slices.Concat(interleaved, transaction("huge", 5000, 300))
	first, frozen, thaw := r.service(&script{log: log, more: make(chan []event)}), make(chan struct{}), make(chan struct{})
	atRecord(first, schemas.KindChange, 4500, func() {
		close(frozen)
		select {
		case <-thaw:
		case <-r.ctx.Done():
		}
	})
	_, wait := r.start(first)
	<-frozen
	r.must(r.run(&script{log: log}))
	close(thaw)
	r.wantStop(wait(), "has taken it over")
	r.wantOnce(log)
}

func TestAStandbyTakesOverAndStandsByAgainWhenFenced(t *testing.T) {
	r := onKafka(t)
	r.must(r.run(&script{log: interleaved[:5]}))
	var claims atomic.Int64
	log := slices.Concat(interleaved, transaction("d", 1, 1), transaction("e", 1, 1))
	source := &script{log: interleaved, more: make(chan []event, 1)}
	standby := r.service(source)
	standby.Standby = true
	atRecord(standby, schemas.KindClaim, 2, func() { claims.Store(2) })
	_, wait := r.start(standby)
	r.await(len(interleaved))
	r.must(r.run(&script{log: log[:12]}))
	source.more <- log[10:]
	r.await(len(log))
	close(source.more)
	r.must(wait())
	if r.wantOnce(log); claims.Load() != 2 {
		t.Fatal("the standby went on without claiming the task again")
	}
}

// slow is a source that takes until it is told to stop to open.
type slow struct{ opening chan struct{} }

func (s slow) Open(ctx context.Context, _ capture.Resume) (capture.Reader, error) {
	close(s.opening)
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestStandbysSeeACaptureThatIsStillOpeningItsSource(t *testing.T) {
	r, source := onKafka(t), slow{make(chan struct{})}
	cancel, wait := r.start(r.service(source))
	<-source.opening
	for before := r.extent(r.task.State()); r.extent(r.task.State()) == before; {
		time.Sleep(100 * time.Millisecond)
	}
	cancel()
	r.must(wait())
	r.must(r.run(&script{log: interleaved}))
	r.wantOnce(interleaved)
}

func TestCaptureStopsWhenKafkaHasLostItsState(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		damage func(*rig)
		says   string
	}{
		"checkpoint expired": {func(r *rig) { r.expire(r.task.Changes()) }, "checkpoint has expired"},
		"changes deleted":    {func(r *rig) { r.deleteTopic(r.task.Changes()) }, "deleted and made again"},
		"state deleted":      {func(r *rig) { r.deleteTopic(r.task.State()) }, "although the task has published"},
		"parked deleted":     {func(r *rig) { r.deleteTopic(r.task.Parked()) }, "still open"},
		"parked emptied":     {func(r *rig) { r.expire(r.task.Parked()) }, "still open"},
	} {
		t.Run(name, func(t *testing.T) {
			r := onKafka(t)
			log := []event{insert("a", "a1"), {action: parks}, commit("a")}
			r.must(r.run(&script{log: log[:2]}))
			c.damage(r)
			for range 2 { // The first try must not cover the loss up.
				r.wantStop(r.run(&script{log: log}), c.says)
			}
		})
	}
}

func TestUnsafeTopicSettingsStopCapture(t *testing.T) {
	r := onKafka(t)
	unsafe := map[string]*string{"cleanup.policy": new("compact"), "unclean.leader.election.enable": new("true")}
	_, err := kadm.NewClient(r.client()).CreateTopic(r.ctx, 2, 1, unsafe, r.task.Changes())
	r.must(err)
	source := &script{log: interleaved}
	err = r.run(source)
	for _, words := range []string{r.task.Changes(), "2 partitions", "cleanup.policy=delete", "unclean.leader.election.enable=false"} {
		r.wantStop(err, words)
	}
	if len(source.opens) > 0 {
		t.Fatal("the source was opened")
	}
}

func TestAFaultOfTheSourceEndsCapture(t *testing.T) {
	r := onKafka(t)
	for says, source := range map[string]*script{
		"event 0 is deleted": {log: interleaved, oldest: 1},
		"never defined":      {log: []event{{xid: "a", table: 9, text: "x"}, commit("a")}},
	} {
		if err := r.run(source); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}
