package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// score is an entry of bench.json. A higher ratio is better, so against a limit
// it is the limit over what was measured, and the target is 1.
type score struct {
	// Name is a row's, followed by a slash and the measure if the row has several.
	Name   string  `json:"name"`
	Peer   string  `json:"peer"`
	Ratio  float64 `json:"ratio"`
	Target float64 `json:"target"`
}

func (s score) met() bool { return s.Ratio >= s.Target }

func (s score) String() string {
	verdict := "short of"
	if s.met() {
		verdict = "meets"
	}
	return fmt.Sprintf("%s: %.2fx against %s; %s the target of %gx", s.Name, s.Ratio, s.Peer, verdict, s.Target)
}

func (b *bench) score(name, peer string, ratio, target float64) {
	if b.changes != usualChanges || b.rounds != usualRounds {
		peer += fmt.Sprintf(", with -changes %d -rounds %d", b.changes, b.rounds)
	}
	b.scores = append(b.scores, score{name, peer, ratio, target})
}

func rowOf(name string) string {
	row, _, _ := strings.Cut(name, "/")
	return row
}

// saveScores replaces one row's scores in out.json, and plots them all in out.svg.
func saveScores(out, name string, scores []score) error {
	all := []score{}
	text, err := os.ReadFile(out + ".json")
	if err == nil {
		err = json.Unmarshal(text, &all)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read %s.json: %w", out, err)
	}
	all = append(slices.DeleteFunc(all, func(s score) bool { return rowOf(s.Name) == name }), scores...)
	place := func(s score) int { return slices.IndexFunc(rows, func(r row) bool { return r.name == rowOf(s.Name) }) }
	slices.SortStableFunc(all, func(a, b score) int { return place(a) - place(b) })
	if text, err = json.MarshalIndent(all, "", "  "); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(out+".json", append(text, '\n'), 0o644), os.WriteFile(out+".svg", plot(all), 0o644))
}
