package design

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"redoline/capture/oracle/connect"
	"redoline/pkg/table"
)

type sequence struct {
	table.Sequence
	fits, taken bool
}

// sequences are those of one schema.
type sequences struct {
	list   []*sequence
	byName map[string]*sequence
}

// readSequences takes LAST_NUMBER, which lies past what any instance has cached.
func readSequences(ctx context.Context, s *connect.Session, schema, condition string, args []connect.Arg) (*sequences, error) {
	all := &sequences{byName: map[string]*sequence{}}
	return all, s.Each(ctx, `SELECT SEQUENCE_NAME, LAST_NUMBER, INCREMENT_BY, MIN_VALUE, MAX_VALUE, CYCLE_FLAG
		FROM DBA_SEQUENCES WHERE SEQUENCE_OWNER = :1`+condition+" ORDER BY SEQUENCE_NAME", func(row *connect.Row) {
		q := &sequence{}
		var errNext, errIncrement error
		q.Name = row.Text()
		q.Next, errNext = strconv.ParseInt(row.Text(), 10, 64)
		q.Increment, errIncrement = strconv.ParseInt(row.Text(), 10, 64)
		// Limits past 64 bits, as the default ones are, become the nearest within.
		q.Min, _ = strconv.ParseInt(row.Text(), 10, 64)
		q.Max, _ = strconv.ParseInt(row.Text(), 10, 64)
		q.Cycle, q.fits = row.Is("Y"), errors.Join(errNext, errIncrement) == nil
		all.list, all.byName[q.Name] = append(all.list, q), q
	}, append([]connect.Arg{connect.Text(schema)}, args...)...)
}

// sequenceCondition holds for the sequences that a table's defaults name, and those that may be named after it.
func (d *draft) sequenceCondition() (string, []connect.Arg) {
	condition, args := "INSTR(SEQUENCE_NAME, :2) > 0", []connect.Arg{connect.Text(d.definition.Name.Table)}
	for _, value := range d.defaults {
		if value.Sequence != "" {
			args = append(args, connect.Text(value.Sequence))
			condition += fmt.Sprint(" OR SEQUENCE_NAME = :", len(args)+1)
		}
	}
	return " AND (" + condition + ")", args
}

// take returns a copy of the named sequence, or nil if it is of no use.
func (all *sequences) take(name string) *table.Sequence {
	q := all.byName[name]
	if q == nil || !q.fits {
		return nil
	}
	q.taken = true
	return new(q.Sequence)
}

func (d *draft) addSequence(s table.Sequence) {
	if !slices.Contains(d.Sequences, s) {
		d.Sequences = append(d.Sequences, s)
	}
}

var sequenceAffix = regexp.MustCompile(`(?i)^(SEQ|SQ|S)_|_(SEQUENCE|SEQ|SQ|S)$`)

// share gives each table the sequences that are named after it, or after one of
// its columns too, since only programs know which they use. It returns the rest.
func (all *sequences) share(schema string, drafts []*draft) (strays []table.Name) {
	byName := map[string]*draft{}
	for _, d := range drafts {
		byName[d.definition.Name.Table] = d
	}
	for _, q := range all.list {
		stem := sequenceAffix.ReplaceAllString(q.Name, "")
		for end := len(stem); end > 0; end = strings.LastIndexByte(stem[:end], '_') {
			if d := byName[stem[:end]]; d != nil && q.fits && (end == len(stem) || d.definition.Index(stem[end+1:]) >= 0) {
				d.addSequence(q.Sequence)
				q.taken = true
			}
		}
		if !q.taken && !strings.HasPrefix(q.Name, "ISEQ$$_") {
			strays = append(strays, table.Name{Schema: schema, Table: q.Name})
		}
	}
	return strays
}
