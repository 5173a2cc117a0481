package postgres

import (
	"context"
	"slices"

	"redoline/applier"
)

// bandColumns is the width of a band. The server unpacks a value for each row and
// each column that a statement names, so updates of a few columns in a wide table
// are cheaper in a statement for each band of columns.
const bandColumns = 12

// writeUpdates writes the rows whose changes lie in one band with the others of
// that band, and the rest together.
func (t *tx) writeUpdates(ctx context.Context, r *relation, rows []applier.Row, childrenFirst bool) error {
	count := (len(r.columns) + bandColumns - 1) / bandColumns
	// With few rows, further statements cost more than they save.
	if count < 3 || len(rows) < 4*count {
		return t.writeRows(ctx, r, update, rows, childrenFirst)
	}
	bands := make([][]applier.Row, count+1)
	for _, row := range rows {
		band := r.bandOf(row, count)
		bands[band] = append(bands[band], row)
	}
	for _, rows := range bands {
		if err := t.writeRows(ctx, r, update, rows, childrenFirst); err != nil {
			return err
		}
	}
	return nil
}

// bandOf returns rest for a row that has no one band.
func (r *relation) bandOf(row applier.Row, rest int) int {
	band := rest
	for i, v := range row.Values {
		if !v.Logged() {
			continue
		}
		if r.columns[i].pinned || band != rest && band != i/bandColumns {
			return rest
		}
		band = i / bandColumns
	}
	return band
}

// steady gives an update whose rows set different columns a text that recurs, so
// that it is parsed and planned once. In each band that it touches, it names
// every column that such an update has ever set.
func (in *input) steady() {
	if in.op != update || !slices.Contains(in.masked, true) {
		return
	}
	touched := make([]bool, len(in.columns)/bandColumns+1)
	for _, i := range in.sets {
		in.columns[i].varies, touched[i/bandColumns] = !in.columns[i].pinned, true
	}
	given := in.sets
	in.sets, in.masked = nil, nil
	for i, c := range in.columns {
		if c.varies && touched[i/bandColumns] || slices.Contains(given, i) {
			in.sets, in.masked = append(in.sets, i), append(in.masked, true)
		}
	}
}
