package sorter_test

import (
	"testing"

	"redoline/capture/sorter"
	"redoline/schemas"
)

func TestATransactionThatSpillsWhileItIsCopiedLosesNothing(t *testing.T) {
	const entries, size = 700, 1000
	s, err := sorter.New(1<<20, t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	from, to := s.Begin(""), s.Begin("")
	for i := 0; err == nil && i < entries; i++ {
		err = from.Add(sorter.Entry{Op: schemas.OpInsert, Data: make([]byte, size)}, nil)
	}
	if err == nil {
		err = from.Each(func(e sorter.Entry, _ bool) error { return to.Add(e, nil) })
	}
	if err != nil || to.Changes() != entries {
		t.Errorf("copied %d of %d entries: %v", to.Changes(), entries, err)
	}
}
