package display

import (
	"fmt"
	"reflect"
	"strings"

	"redoline/pkg/table"
	"redoline/schemas"
)

// Alteration appends the fields of a schema change. A missing definition is nil.
func (s Style) Alteration(dst []byte, before, after *table.Table, columns []schemas.Descent, purges []schemas.Purge) []byte {
	subject, summary := after, "created"
	if after == nil {
		subject, summary = before, "dropped"
	} else if before != nil {
		summary = summarize(before, after, columns, purges)
	}
	return s.Text(s.Text(Word(s, dst, "op", schemas.OpAlter.String()), "table", subject.Name.String()), "summary", summary)
}

func summarize(before, after *table.Table, columns []schemas.Descent, purges []schemas.Purge) string {
	var steps []string
	note := func(happened bool, step string) {
		if happened {
			steps = append(steps, step)
		}
	}
	for _, p := range purges {
		note(p.All(), "truncated")
		note(!p.All(), "a partition's rows removed")
	}
	note(before.Name != after.Name, "renamed from "+before.Name.String())
	kept := make([]bool, len(before.Columns))
	for i, d := range columns {
		c := after.Columns[i]
		if note(d.From == schemas.Added, "column "+c.Name+" added"); d.From == schemas.Added {
			continue
		}
		old := before.Columns[d.From]
		kept[d.From] = true
		note(old.Name != c.Name, fmt.Sprintf("column %s renamed to %s", old.Name, c.Name))
		note(old.Type != c.Type || old.NotNull != c.NotNull, "column "+c.Name+" modified")
	}
	for i, c := range before.Columns {
		note(!kept[i], "column "+c.Name+" dropped")
	}
	note(!reflect.DeepEqual(before.Key, after.Key) || !reflect.DeepEqual(before.UniqueKeys, after.UniqueKeys), "keys changed")
	note(!reflect.DeepEqual(before.ForeignKeys, after.ForeignKeys), "foreign keys changed")
	return strings.Join(steps, "; ")
}
