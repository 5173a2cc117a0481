package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pglogrepl"

	"redoline/pkg/pglogin"
)

// Identity implements [capture.Identified].
func (r *reader) Identity() string { return r.identityIn(r.at.System) }

// identityIn takes the id of a cluster. A URL with no database leads to the user's own.
func (d *Database) identityIn(system string) string {
	return fmt.Sprintf("postgres %s database %s", system, cmp.Or(d.config.Database, d.config.User))
}

// Identify returns the [capture.Identified.Identity] that a reader would have.
func (d *Database) Identify(ctx context.Context) (string, error) {
	sender, err := d.connectSender(ctx, nil)
	if err != nil {
		return "", err
	}
	defer pglogin.HangUp(sender)
	system, err := pglogrepl.IdentifySystem(ctx, sender)
	return d.identityIn(system.SystemID), d.explain(err)
}
