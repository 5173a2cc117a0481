package check

import (
	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/flashback"
	"redoline/pkg/finding"
)

const keepUndo = "keep UNDO_RETENTION, and the RETENTION of its LOBs, above the longest that capture can be behind"

// deferredObstacles returns those of a table with LOBs, or an index-organized one.
func deferredObstacles(t subject) (all []obstacle) {
	layout, err := t.Layout(t.values)
	if err != nil || len(layout.Apart) == 0 && !t.InIndex() {
		return nil // A type that has no decoder is reported with its column.
	}
	if t.InIndex() {
		all = indexObstacles(t)
	}
	if len(layout.Apart) > 0 {
		all = append(all, lobObstacles(t, layout)...)
	}
	for _, i := range layout.Identity {
		if flashback.CanFind(layout.Decoders[i]) {
			continue
		}
		o := obstacle{LogMiner, finding.Error, "a value that its redo lacks must be read by key, which the type of column " + layout.Columns[i].Name + " does not allow", ""}
		if t.InIndex() {
			o.reader = ""
		}
		all = append(all, o)
	}
	return all
}

func indexObstacles(t subject) []obstacle {
	if t.OverflowObject != 0 || t.Partitioning != nil {
		return []obstacle{{"", finding.Error, "it is index-organized with an overflow segment or partitions, whose changes are gaps", ""}}
	}
	return []obstacle{{"", finding.Warning, "it is index-organized: new rows are read from the table as of their commit, and are gaps once that undo is gone", keepUndo}}
}

func lobObstacles(t subject, layout *dictionary.Layout) []obstacle {
	column := layout.Columns[layout.Apart[0]].Name
	all := []obstacle{{"", finding.Warning, "column " + column + " is stored as a LOB: a value that its redo lacks is read as of the commit, and is a gap once that undo is gone", keepUndo}}
	if len(layout.Identity) == 0 {
		all = append(all, obstacle{"", finding.Error, "it has a LOB and no key, so every update and delete is a gap", "give it a primary key"})
	}
	if t.LOBsOutOfRow {
		all = append(all, obstacle{Binary, finding.Warning, "a LOB has DISABLE STORAGE IN ROW: to the binary reader, a write that leaves its row alone is a gap", "move the LOB with ENABLE STORAGE IN ROW"})
	}
	return all
}
