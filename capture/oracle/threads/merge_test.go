package threads_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/threads"
)

var nowhere threads.Cursor

func TestALogWithNoNextSCNIsNotFinished(t *testing.T) {
	current := &log{thread: 1, sequence: 1, low: 10, commits: []redo.SCN{11}, sized: true}
	m := open(t, &shelf{logs: []*log{current}}, nowhere, nowhere)
	mustDrain(t, m, 11)
	if at := m.Position(); at > 11 {
		t.Errorf("the position is %d, past all the redo", at)
	}
	current.commits, current.sized = append(current.commits, 12), false
	resurvey(t, m)
	mustDrain(t, m, 12)
}

func TestBytesReadBeforeASurveyDoNotShowAThreadIdle(t *testing.T) {
	one := &log{thread: 1, sequence: 1, low: 10, commits: []redo.SCN{20}}
	two := &log{thread: 2, sequence: 1, low: 10, commits: []redo.SCN{40}}
	s := &shelf{logs: []*log{one, two}, horizon: 15}
	m := open(t, s, nowhere, nowhere)
	mustDrain(t, m)
	one.commits, s.horizon = append(one.commits, 30), 50
	resurvey(t, m)
	mustDrain(t, m, 20, 30, 40)
}

func TestALogThatEndsAfterASurveyIsNotTakenForTheLast(t *testing.T) {
	first := &log{thread: 1, sequence: 1, low: 10}
	second := &log{thread: 1, sequence: 2, low: 25, commits: []redo.SCN{30}, unlisted: true}
	s := &shelf{logs: []*log{first, second, {thread: 2, sequence: 1, low: 10, commits: []redo.SCN{40}}}, horizon: 15}
	m := open(t, s, nowhere, nowhere)
	mustDrain(t, m)
	s.horizon = 50
	resurvey(t, m)
	first.next, second.unlisted = 25, false
	mustDrain(t, m, 30, 40)
}

func TestAnAbandonedStandbyLogGivesWayToItsArchive(t *testing.T) {
	archived := &log{thread: 1, sequence: 1, low: 10, next: 25, commits: []redo.SCN{11, 12}, unlisted: true}
	m := open(t, &shelf{logs: []*log{archived, {thread: 1, sequence: 1, low: 10, commits: []redo.SCN{11}}}}, nowhere, nowhere)
	mustDrain(t, m, 11)
	archived.unlisted = false
	resurvey(t, m)
	mustDrain(t, m, 12)
}

func TestWhatAnEarlierLogOfTheSameSequenceLeftIsNotRead(t *testing.T) {
	current := &log{thread: 1, sequence: 1, low: 100, commits: []redo.SCN{101, 7}}
	m := open(t, &shelf{logs: []*log{current}}, nowhere, nowhere)
	mustDrain(t, m, 101)
	current.commits[1] = 102
	resurvey(t, m)
	mustDrain(t, m, 102)
}

func mustBeLate(t *testing.T, m *threads.Merge) {
	t.Helper()
	if got, err := drain(t.Context(), m); err == nil || !strings.Contains(err.Error(), "came to light") {
		t.Fatalf("released %v with error %v, want the stop for a late thread", got, err)
	}
}

func TestACommitOfALateThreadIsAStopThroughRestarts(t *testing.T) {
	for name, late := range map[string][]*log{
		"in its present log": {{thread: 2, sequence: 1, low: 15, commits: []redo.SCN{20, 40}}},
		"in an earlier log":  {{thread: 2, sequence: 1, low: 15, next: 25, commits: []redo.SCN{20}}, {thread: 2, sequence: 2, low: 25}},
		"in its last log":    {{thread: 2, sequence: 1, low: 15, next: 25, commits: []redo.SCN{20}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := &shelf{logs: []*log{{thread: 1, sequence: 1, low: 10, commits: []redo.SCN{11, 30}}}}
			m := open(t, s, nowhere, nowhere)
			resume := m.Cursor()
			mustDrain(t, m, 11, 30)
			unaware := m.Cursor()
			s.logs = append(s.logs, late...)
			resurvey(t, m)
			mustBeLate(t, m)
			for _, read := range []threads.Cursor{unaware, m.Cursor()} {
				mustBeLate(t, open(t, s, read, read))
				mustBeLate(t, open(t, s, resume, read))
			}
		})
	}
}

func TestAThreadThatWasReadInOrderIsNotLateInAReplay(t *testing.T) {
	s := &shelf{logs: []*log{
		{thread: 1, sequence: 1, low: 10, commits: []redo.SCN{11, 30}},
		{thread: 2, sequence: 1, low: 15, next: 25, commits: []redo.SCN{20}},
	}, horizon: 50}
	m := open(t, s, nowhere, nowhere)
	resume := m.Cursor()
	mustDrain(t, m, 11, 20, 30)
	mustDrain(t, open(t, s, resume, m.Cursor()), 11, 20, 30)
}

func FuzzParseCursor(f *testing.F) {
	f.Add(threads.Cursor{Database: 1, SCN: 9, Places: []threads.Place{{Thread: 1, Sequence: 1, Block: 2, Index: 1}}}.String())
	f.Add(`{"version":1,"threads":[{"thread":1,"sequence":1,"block":2,"index":-1}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := threads.ParseCursor(text)
		if err != nil {
			return
		}
		if again, err := threads.ParseCursor(c.String()); err != nil || !reflect.DeepEqual(c, again) {
			t.Fatalf("%v comes back as %v, with error %v", c, again, err)
		}
		// A cursor that does not fit the logs may be an error, but never a panic.
		_, _ = drain(t.Context(), open(t, &shelf{logs: []*log{{thread: 1, sequence: 1, low: 10, commits: []redo.SCN{11}}}}, c, c))
	})
}

func TestAStandbyHasLookedOnlyAsFarAsItsRedoWasWritten(t *testing.T) {
	current := &log{thread: 1, sequence: 1, low: 10, commits: []redo.SCN{20}}
	m := open(t, &shelf{logs: []*log{current}, horizon: 50}, nowhere, nowhere)
	mustDrain(t, m, 20)
	if got, want := m.Looked(time.Second), time.Date(1988, 1, 1, 0, 0, 19, 0, time.UTC); !got.Equal(want) {
		t.Errorf("it has looked up to %v, want %v", got, want)
	}
}
