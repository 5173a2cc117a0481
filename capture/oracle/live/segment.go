package live

import (
	"context"
	"slices"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/database"
)

// Locate returns the objects that may have owned a segment at an SCN: its owner
// now, or if it has none, those of the candidates whose own segment is newer or gone.
func (l *Link) Locate(ctx context.Context, dataObject uint32, scn database.SCN, candidates []uint32) (owners []uint32, err error) {
	id := func(r *connect.Row) uint32 { return r.Uint32() }
	err = l.Do(ctx, func(s *connect.Session, _ *database.Identity) error {
		if err := l.Await(ctx, s, scn, "to learn which table was loaded by direct path"); err != nil {
			return err
		}
		owners, err = connect.Query(ctx, s, "SELECT OBJECT_ID FROM DBA_OBJECTS WHERE DATA_OBJECT_ID = :1", id, connect.Uint(uint64(dataObject)))
		if err != nil || len(owners) > 0 {
			return err
		}
		for some := range slices.Chunk(candidates, connect.MaxInList) {
			older, err := connect.Query(ctx, s, "SELECT OBJECT_ID FROM DBA_OBJECTS WHERE DATA_OBJECT_ID < :1 AND "+connect.OneOf("OBJECT_ID", some), id, connect.Uint(uint64(dataObject)))
			if err != nil {
				return err
			}
			owners = append(owners, slices.DeleteFunc(slices.Clone(some), func(object uint32) bool { return slices.Contains(older, object) })...)
		}
		return nil
	})
	return owners, err
}
