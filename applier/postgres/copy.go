package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"redoline/applier"
	"redoline/pkg/pgsql"
	"redoline/pkg/plans"
	"redoline/schemas"
)

// copySession keeps its buffer from chunk to chunk.
type copySession struct {
	*side
	filled parameters
}

// OpenCopies implements [applier.Target].
func (t *Target) OpenCopies(ctx context.Context) (applier.CopySession, error) {
	s, err := t.openSide(ctx, copierKey(t.task))
	if s == nil {
		return nil, err
	}
	return &copySession{side: s}, nil
}

func (s *copySession) Copied(ctx context.Context, l *applier.TableLoad, numbers []int) ([]int, error) {
	rows, _ := s.conn.Query(ctx, "SELECT number FROM redoline_control.chunks"+ofTable+" AND load_id = $4 AND number = ANY ($5) ORDER BY number",
		s.task, l.Table.Schema, l.Table.Table, l.ID, numbers)
	copied, err := pgx.CollectRows(rows, pgx.RowTo[int])
	return copied, s.explain(err)
}

const (
	standsSQL = ofTable + " AND load_id = $4 AND round = $5 AND stage = 'copying'"
	dueSQL    = "SELECT filling FROM redoline_control.loads" + standsSQL +
		" AND NOT EXISTS (SELECT FROM redoline_control.chunks" + ofTable + " AND load_id = $4 AND number = $6)"
	// enterSQL fails, for a NULL load_id, if the table has moved on. So COMMIT can
	// be sent with it, and a copier never waits while it has the load's row.
	enterSQL = `WITH counted AS (
		UPDATE redoline_control.loads SET chunks = chunks + 1, rows = rows + $7, stop = CASE WHEN (stop->'offset')::int8 <> $6::int THEN stop END` + standsSQL + ` RETURNING load_id
	) INSERT INTO redoline_control.chunks VALUES ($1, $2, $3, (SELECT load_id FROM counted), $6, $7)`
)

func (s *copySession) Copy(ctx context.Context, l *applier.TableLoad, chunk *plans.Chunk, read func(func(schemas.Block) error) error) (copied bool, err error) {
	s.about(l)
	t := &tx{session: s.session}
	defer func() {
		if err = s.undo(ctx, s.explainDuplicate(refuse(err, l.Table), l.Table)); err == nil && !copied {
			err = t.Rollback(ctx)
		}
	}()
	if err := t.exec(ctx, "BEGIN"); err != nil {
		return false, err
	}
	var won bool
	if err := s.conn.QueryRow(ctx, "SELECT pg_try_advisory_xact_lock($1)", lockKey(fmt.Sprint(s.task, " chunk ", chunk.ChunkID))).Scan(&won); !won {
		return false, err
	}
	var f filling
	name := l.Table
	if err := s.conn.QueryRow(ctx, dueSQL, s.task, name.Schema, name.Table, l.ID, chunk.Read.Round, chunk.Number).Scan(&f); errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	s.shadows[name], s.onlyFills = f.Shadow, true
	r, err := t.bind(ctx, f.Definition)
	if err != nil {
		return false, err
	}
	if err := s.pour(ctx, t, r, chunk.Read.Rows, read); err != nil {
		return false, err
	}
	if err := errors.Join(t.Settle(ctx), t.pipe.add(ctx, t.notReplica())); err != nil {
		return false, err
	}
	if err := t.pipe.flush(ctx); err != nil {
		return false, err
	}
	var batch pgx.Batch
	batch.Queue(enterSQL, s.task, name.Schema, name.Table, l.ID, chunk.Read.Round, chunk.Number, chunk.Read.Rows)
	batch.Queue("COMMIT")
	err = s.conn.SendBatch(ctx, &batch).Close()
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && e.Code == pgsql.NotNullViolation && e.SchemaName == ControlSchema && e.TableName == "chunks" {
		return false, nil
	}
	return err == nil, err
}
