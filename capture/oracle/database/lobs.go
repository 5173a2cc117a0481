package database

import (
	"context"

	"redoline/capture/oracle/connect"
)

// readLOBs finds the tables with a LOB whose bytes are not its content, and those
// with one that can change while its row does not.
func (r *reading) readLOBs(ctx context.Context) error {
	scan := func(t *definition, row *connect.Row) {
		t.LOBsOutOfRow = row.Is("NO") || t.LOBsOutOfRow
		for range 3 {
			if setting := row.Text(); setting != "NO" && setting != "NONE" && setting != "" {
				t.TransformedLOBs = true
			}
		}
	}
	const columns = "TABLE_NAME, IN_ROW, COMPRESSION, DEDUPLICATION, ENCRYPT"
	if err := r.eachOfTable(ctx, "SELECT OWNER, "+columns+" FROM DBA_LOBS WHERE %s", scan); err != nil {
		return err
	}
	return r.eachOfTable(ctx, "SELECT TABLE_OWNER, "+columns+" FROM DBA_LOB_PARTITIONS WHERE TABLE_%s", scan)
}
