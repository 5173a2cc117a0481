package services

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Configure adds a line to the server's settings and has it reload them, as a
// change to a managed service's parameters does. Sessions see it a moment later.
func (p *Postgres) Configure(ctx context.Context, line string) error {
	file, err := os.OpenFile(filepath.Join(p.dataDir(), "postgresql.conf"), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return runQuietly(p.program(ctx, "pg_ctl", "reload", "-D", p.dataDir()))
}
