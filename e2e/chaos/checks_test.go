package main

import (
	"testing"

	"redoline/e2e/orasim/server"
	"redoline/e2e/orasim/workload"
	"redoline/e2e/services"
)

func TestTheAuditorRefusesWhatTheSourceDidNotCommit(t *testing.T) {
	a0, a1 := change{"c", "a", 10, 0, false}, change{"u", "a", 10, 1, true}
	b, c := change{"c", "b", 20, 0, true}, change{"d", "c", 30, 0, true}
	commits := []server.Commit{{SCN: 10}, {SCN: 20}, {SCN: 30}}
	for _, test := range []struct {
		name  string
		topic []change
		sound bool
	}{
		{"all in order", []change{a0, a1, b, c}, true},
		{"a lost transaction", []change{a0, a1, c}, false},
		{"a lost end", []change{a0, a1, b}, false},
		{"a lost change", []change{a1, b, c}, false},
		{"a doubled transaction", []change{a0, a1, b, b, c}, false},
		{"a doubled change", []change{a0, a0, a1, b, c}, false},
		{"swapped transactions", []change{a0, a1, c, b}, false},
		{"interleaved transactions", []change{a0, b, a1, c}, false},
	} {
		var topic auditor
		var err error
		for i := 0; err == nil && i < len(test.topic); i++ {
			err = topic.addChange(test.topic[i])
		}
		if err == nil {
			err = topic.agrees(commits, 4)
		}
		if (err == nil) != test.sound {
			t.Errorf("%s: got %v", test.name, err)
		}
	}
}

func TestTheReaderRefusesWhatTheSourceNeverHeld(t *testing.T) {
	first := snapshot{Sequence: 2, Position: 20, Rows: 5, Accounts: accounts, Balance: workload.BankTotal, Tickets: tickets, Places: tickets}
	older := func(s *snapshot) { s.Sequence, s.Position, s.Rows = 1, 10, 4 }
	primary, promoted := new(services.Postgres), new(services.Postgres)
	for _, test := range []struct {
		name   string
		next   func(*snapshot)
		server *services.Postgres
		sound  bool
	}{
		{"a later state", func(s *snapshot) { s.Sequence, s.Rows = 3, 6 }, primary, true},
		{"an older state after a promotion", older, promoted, true},
		{"an older state", older, primary, false},
		{"rows ahead of their position", func(s *snapshot) { s.Rows++ }, primary, false},
		{"lost money", func(s *snapshot) { s.Balance-- }, primary, false},
		{"an orphan", func(s *snapshot) { s.Orphans++ }, primary, false},
		{"half a transfer", func(s *snapshot) { s.Lopsided++ }, primary, false},
		{"half a draw", func(s *snapshot) { s.LastDraw++ }, primary, false},
	} {
		r := reader{topic: &auditor{rowsAfter: []int64{4, 5, 6}}}
		if err := r.add(first, primary); err != nil {
			t.Fatal(err)
		}
		next := first
		test.next(&next)
		if err := r.add(next, test.server); (err == nil) != test.sound {
			t.Errorf("%s: got %v", test.name, err)
		}
	}
}
