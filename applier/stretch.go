package applier

import (
	"context"
	"errors"
	"slices"
	"strings"

	"redoline/pkg/consumer"
	"redoline/pkg/plans"
	"redoline/pkg/table"
	"redoline/pkg/topics"
	"redoline/schemas"
)

// stretch is a table's way from one round to the next.
type stretch struct {
	definition *table.Table
	digits     string
	// later are the ranges that are yet to be copied, in order.
	later []plans.Range
	// checked is a definition that is known to be as good as the load's.
	checked *table.Table
	images  schemas.Images
}

var errUnsteady = errors.New("capture is changing the plan of a load")

func (c *cohort) definitions() *topics.Definitions { return &c.loader.boards.definitions }

func (c *cohort) planStretches(ctx context.Context) error {
	l := c.loader
	board := l.boards.current()
	laterOf := func(load *TableLoad) (later []plans.Range) {
		for _, chunk := range board.Chunks(load.ID) {
			if chunk.Read == nil || chunk.Read.Round > load.Round {
				later = append(later, chunk.Range)
			}
		}
		return later
	}
	for _, m := range c.members {
		definition, err := c.definitions().Table(ctx, l.Task, m.load.Schema)
		if err != nil {
			return err
		}
		m.stretch = &stretch{definition: definition, later: laterOf(m.load)}
	}
	// The board can show one half of a chunk that is being split, but not twice.
	if err := board.Sync(ctx); err != nil {
		return err
	}
	for name, m := range c.members {
		s, plan := m.stretch, board.Load(m.load.ID)
		if plan == nil || len(plan.Rounds) <= m.load.Round+1 || len(s.later) != plan.Chunks-m.load.Chunks || !slices.Equal(s.later, laterOf(m.load)) {
			return errUnsteady
		}
		if s.digits = plan.Digits; s.digits == "" {
			return &setbackError{name, "its chunks are not ranges of row ids, and were read in several rounds", true}
		}
		slices.SortFunc(s.later, func(a, b plans.Range) int { return plans.CompareRowIDs(s.digits, a.Low, b.Low) })
		m.upTo = plan.Rounds[m.load.Round+1].Position
		c.upTo = max(c.upTo, m.upTo)
	}
	return nil
}

// take reports whether a change is for the target, and makes a delete of one that
// flags its row as deleted: a later round may copy another row with that key.
func (s *stretch) take(c *consumer.Change) (bool, error) {
	has, err := s.has(c)
	if has && c.Op == schemas.OpUpdate && s.images.After.IsFlagged(c.Table) {
		last := c.Last
		*c = consumer.RowChange(c.Table, schemas.OpDelete, c.Index, s.images.AppendDelete(nil))
		c.Last = last
	}
	return has, err
}

// has reports whether a change's row is one that the target has, or is to have
// before the next round: one in no chunk that is yet to be copied.
func (s *stretch) has(c *consumer.Change) (bool, error) {
	name := c.Table.Name
	if c.Table != s.checked {
		if !slices.Equal(c.Table.Columns, s.definition.Columns) || !slices.Equal(c.Table.Key, s.definition.Key) {
			return false, &setbackError{table: name, reason: "its columns changed between two rounds of its load"}
		}
		s.checked = c.Table
	}
	if err := decode(c, &s.images); err != nil {
		return false, err
	}
	id := string(s.images.RowID)
	if len(id) != max(len(s.later[0].Low), len(s.later[0].High)) || strings.Trim(id, s.digits) != "" || strings.Trim(id, s.digits[:1]) == "" {
		return false, &setbackError{name, "a change between two rounds of its load has no row id", true}
	}
	at, found := slices.BinarySearchFunc(s.later, id, func(r plans.Range, id string) int { return plans.CompareRowIDs(s.digits, r.Low, id) })
	return !found && (at == 0 || plans.CompareRowIDs(s.digits, id, s.later[at-1].High) >= 0), nil
}
