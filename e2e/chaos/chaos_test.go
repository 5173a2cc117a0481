package main

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// shortRun is one round: both takeovers, and each kind of the deck once.
var shortRun = options{seed: 1, faults: 2 + len(decks["oracle"]), source: "oracle", reader: "binary"}

func TestTheRouteSurvivesEachKindOfFault(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the chaos suite needs Linux")
	}
	if err := judge(t.Context(), shortRun, t.Output()); err != nil {
		t.Fatal(err)
	}
}

func faultsOf(rounds []round) (all []fault) {
	for _, r := range rounds {
		all = slices.Concat(all, r.takeovers, r.disks, r.isolations, r.storm)
	}
	return all
}

func TestTheShortRunHasEveryKind(t *testing.T) {
	deck := decks[shortRun.source]
	faults := faultsOf(deck.plan(shortRun.seed, shortRun.faults))
	for _, share := range deck {
		if !slices.ContainsFunc(faults, func(f fault) bool { return f.kind == share.kind }) {
			t.Errorf("it lacks %s", share.kind)
		}
	}
}

func TestASeedGivesOnePlan(t *testing.T) {
	plan := decks["postgres"].plan
	long := plan(7, 1000)
	for _, faults := range []int{1, 2, 23, 24, 500} {
		short := plan(7, faults)
		if got := len(faultsOf(short)); got != faults {
			t.Errorf("a plan of %d faults has %d", faults, got)
		}
		if whole := len(short) - 1; !reflect.DeepEqual(short[:whole], long[:whole]) {
			t.Errorf("a plan of %d faults is not the start of a longer one", faults)
		}
	}
	if reflect.DeepEqual(long, plan(8, 1000)) {
		t.Error("two seeds give the same plan")
	}
}

func TestEachMutationStillApplies(t *testing.T) {
	for _, m := range mutations {
		if _, err := m.defect().WriteOverlay(t.Context(), t.TempDir()); err != nil {
			t.Errorf("%s: %v", m.name, err)
		}
	}
	stale := mutation{name: "stale", file: "go.mod", old: "no such text"}
	if _, err := stale.defect().WriteOverlay(t.Context(), t.TempDir()); err == nil || !strings.Contains(err.Error(), "no longer applies") {
		t.Errorf("a stale mutation gave %v", err)
	}
}
