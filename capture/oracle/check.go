package oracle

import (
	"context"

	"redoline/capture/oracle/check"
	"redoline/capture/oracle/threads"
	"redoline/pkg/finding"
)

// Check tests whether the database is ready to be the source.
func (d *Database) Check(ctx context.Context) []finding.Finding {
	options := check.Options{Source: d.Source, Primary: d.Primary, ASM: d.ASM, Reader: check.Reader(d.Method), Selects: d.Rules.Selects}
	if d.Local != nil {
		options.Files = *d.Local
	}
	findings, err := check.Source(ctx, options)
	if err != nil {
		findings = append(findings, finding.FromError(err, "source "+d.Source.String(), "run the check again"))
	}
	return findings
}

// Check reads the folder's logs from the start to their end, without decoding them.
func (a *Archive) Check(ctx context.Context) []finding.Finding {
	if err := a.readThrough(ctx); err != nil {
		return []finding.Finding{finding.FromError(err, a.folder.Paths[0], "run the check again")}
	}
	return nil
}

func (a *Archive) readThrough(ctx context.Context) error {
	first, err := a.first(ctx)
	if err != nil {
		return err
	}
	cursor, err := threads.ParseCursor(first.Read)
	if err != nil {
		return err
	}
	merge, err := threads.Open(ctx, a.folder, cursor)
	if err != nil {
		return err
	}
	defer merge.Close()
	for {
		if record, err := merge.Peek(ctx); record == nil {
			return err
		}
		merge.Advance()
	}
}
