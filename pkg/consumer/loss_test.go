package consumer_test

import (
	"testing"

	"redoline/pkg/consumer"
	"redoline/schemas"
)

func TestDamageIsAStopThatNoLaterCallGetsPast(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		write func(rig)
		says  string
	}{
		"lost record":       {func(r rig) { r.sequence++ }, "record 3 stands where record 2 should"},
		"repeated record":   {func(r rig) { r.sequence--; r.transaction("a", "1") }, "lost or repeated"},
		"no first change":   {func(r rig) { r.insert("b", 1, true, "2") }, "of a transaction stands"},
		"no last change":    {func(r rig) { r.insert("b", 0, false, "2") }, "of a transaction stands"},
		"no first part":     {func(r rig) { r.part(schemas.Part{Index: 1, Last: true}) }, "without its first part"},
		"unknown kind":      {func(r rig) { r.numbered("new", r.change("b", 0, true, "2")) }, `unknown kind "new"`},
		"a foreign record":  {func(r rig) { r.send(r.task.Changes(), "", "", []byte("hello")) }, "offset 1"},
		"a newer format":    {func(r rig) { r.numbered(schemas.KindChange, []byte{0, 0, 0, 0, 1, 4, 4}) }, "format version 2"},
		"a broken gap":      {func(r rig) { r.numbered(schemas.KindGap, r.envelope(schemas.OpGap, "b", 0, true)) }, "Avro schema"},
		"a broken alter":    {func(r rig) { r.numbered(schemas.KindAlter, r.envelope(schemas.OpAlter, "b", 0, true)) }, "Avro schema"},
		"an unknown schema": {func(r rig) { v := r.change("b", 0, true, "2"); v[4]++; r.numbered(schemas.KindChange, v) }, "schema 8"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.transaction("a", "1")
			c.write(r)
			r.transaction("z", "9")
			reader := r.from(consumer.Start{})
			r.wantStop(r.rest(reader, "a[1]"), c.says)
			r.wantStop(r.rest(reader, ""), c.says)
			if got := reader.Bookmark(); got.Offset != 1 {
				t.Fatalf("the bookmark is %+v", got)
			}
		})
	}
}

func TestExpiredRecordsAreAStop(t *testing.T) {
	r := newRig(t)
	r.history()
	reader := r.from(consumer.Start{})
	r.wantNext(reader, "a[1 2]")
	r.expire(4)
	for _, start := range []consumer.Start{{}, consumer.After(reader.Bookmark())} {
		_, err := consumer.Open(r.ctx, consumer.Config{Task: r.task, Start: start})
		r.wantStop(err, "are gone")
	}
	r.wantAll(r.from(consumer.Oldest()), "c[5]")
}

// Records can expire between the check at Open and the first fetch.
func TestACursorNeverMovesToAnotherOffset(t *testing.T) {
	r := newRig(t)
	r.history()
	r.expire(4)
	for _, offset := range []int64{0, 3, 11} {
		cursor, err := r.task.Read(r.task.Changes(), offset)
		must(err)
		defer cursor.Close()
		_, err = cursor.Poll(r.ctx)
		r.wantStop(err, "are gone")
	}
}

func TestARemadeTopicIsAStop(t *testing.T) {
	r := newRig(t)
	r.transaction("a", "1")
	until := make(chan struct{})
	ending, following := r.open(consumer.Config{Until: until}), r.open(consumer.Config{})
	r.wantNext(ending, "a[1]")
	r.wantNext(following, "a[1]")
	r.remake()
	// The offsets and numbers of the new topic fit the old bookmark.
	r.transaction("x", "8")
	r.transaction("y", "9")
	_, err := consumer.Open(r.ctx, consumer.Config{Task: r.task, Start: consumer.After(ending.Bookmark())})
	r.wantStop(err, "made again")
	close(until)
	r.wantStop(r.rest(ending, ""), "made again")
	r.wantStop(r.rest(following, ""), "made again")
}
