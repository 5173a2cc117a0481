package oracle

import (
	"context"
	"slices"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
	"redoline/pkg/table"
)

// unlogged is a [follow.Unlogged]. The database tells only that a file was
// written without redo, so every NOLOGGING table is in doubt.
func (o *opening) unlogged(ctx context.Context, since uint64) (last uint64, tables []table.Name, err error) {
	err = o.link.Do(ctx, func(s *connect.Session, _ *database.Identity) error {
		last, err = connect.QueryRow(ctx, s, "SELECT MAX(UNRECOVERABLE_CHANGE#) FROM V$DATAFILE", (*connect.Row).Uint64)
		return err
	})
	if err != nil || last <= since {
		return last, nil, err
	}
	_, snapshot, err := o.readDictionary(ctx, o.Rules.Selects)
	for name, facts := range snapshot.Tables {
		if slices.ContainsFunc(facts.Segments, func(s database.Segment) bool { return s.NoLogging }) {
			tables = append(tables, name)
		}
	}
	return last, tables, err
}
