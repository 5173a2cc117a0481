package postgres

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"redoline/pkg/pglogin"
	"redoline/pkg/pgsql"
	"redoline/pkg/table"
	"redoline/schemas"
)

// This file serves the columns whose values come in PostgreSQL's own text form.

// typeName matches words, quoted names, modifiers and brackets, and no other SQL.
var typeName = regexp.MustCompile(`^(?:[\w$. ]|"[^"\x00]*"|\([\w, -]*\)|\[\])+$`)

// nativeCodec takes values to text, or to a column of their own type. Another
// type, or other limits, might change them in silence.
func nativeCodec(from table.Type, to *catalogColumn) *codec {
	c := &codec{wire: "text", oid: pgtype.TextOID, append: appendBytes}
	isEnum := from.Enum.List != "" && to.Type == "enum" && !strings.HasSuffix(from.Native, "[]")
	isEnums := from.Enum.List != "" && to.Type == "enum[]" && strings.HasSuffix(from.Native, "[]")
	switch {
	case to.Type == "text" || to.Type == "varchar":
		c.append = textAppender(from, to.Modifier, false)
	case to.Type == "uuid" && from.Native == "uuid":
		c.wire, c.oid, c.append = "uuid", pgtype.UUIDOID, appendSpelledUUID
	case isEnum || isEnums || unqualified(to.Declared) == unqualified(from.Native) || to.Modifier < 0 && unqualified(to.Base) == unqualified(from.Native):
		c.cast, c.parsed = "::"+to.Base, !isEnum && to.Type != "json" && to.Type != "jsonb"
	default:
		return nil
	}
	return c
}

// qualifier is a type's schema, which the catalog spells only if it is not on the search path.
var qualifier = regexp.MustCompile(`^(?:[\w$]+|(?:"[^"]*")+)\.`)

func unqualified(name string) string { return qualifier.ReplaceAllString(name, "") }

func appendSpelledUUID(dst []byte, v schemas.Value) ([]byte, error) {
	text, start := v.Bytes(), len(dst)
	if len(text) == 36 {
		for _, group := range [...][]byte{text[:8], text[9:13], text[14:18], text[19:23], text[24:]} {
			dst, _ = hex.AppendDecode(dst, group) // A fault leaves it short.
		}
	}
	if len(dst) != start+16 {
		return nil, errors.New("the value is not a UUID")
	}
	return dst, nil
}

// isShort reports whether every value of a native type fits an index.
func isShort(t table.Type) bool {
	name, _, _ := strings.Cut(strings.ReplaceAll(t.Native, "(", " "), " ")
	return !strings.HasSuffix(t.Native, "[]") && (t.Enum.List != "" ||
		slices.Contains([]string{"uuid", "interval", "time", "inet", "cidr", "macaddr", "macaddr8", "money", "oid", "pg_lsn"}, name))
}

func enumSQL(e table.Enum) string {
	labels := e.Labels()
	for i, label := range labels {
		labels[i] = pgsql.Text(label)
	}
	return fmt.Sprintf("CREATE TYPE %s AS ENUM (%s)", pgsql.Table(e.Name), strings.Join(labels, ", "))
}

// columnEnumSQL names the enumeration of a table's column, or of its elements.
const columnEnumSQL = `SELECT nspname, e.typname FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
	JOIN pg_type e ON e.oid IN (t.oid, t.typelem) AND e.typtype = 'e' JOIN pg_namespace n ON n.oid = e.typnamespace
	WHERE attrelid = to_regclass($1) AND attname = $2`

// makeEnums gives the target the enumerations of a table's columns, with all their labels.
// A column keeps its type when the source renames that, so it gets the labels too.
func (t *tx) makeEnums(ctx context.Context, definition *table.Table) error {
	for _, c := range definition.Columns {
		e := c.Type.Enum
		if e.List == "" {
			continue
		}
		if err := t.makeEnum(ctx, e); err != nil {
			return err
		}
		err := t.queryRow(ctx, columnEnumSQL, pgsql.Table(definition.Name), c.Name).Scan(&e.Name.Schema, &e.Name.Table)
		if err == nil && e != c.Type.Enum {
			err = t.makeEnum(ctx, e)
		}
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
	}
	return nil
}

func (t *tx) makeEnum(ctx context.Context, e table.Enum) error {
	conn, err := t.direct(ctx)
	if err != nil {
		return err
	}
	const labelsSQL = "SELECT ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid) FROM pg_type t WHERE typname = $2 AND typnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1)"
	var has []string
	err = conn.QueryRow(ctx, labelsSQL, e.Name.Schema, e.Name.Table).Scan(&has)
	if errors.Is(err, pgx.ErrNoRows) {
		// Loads make tables side by side, and those may share the type.
		if err = t.exec(ctx, fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", lockKey("enum "+e.Name.String()))); err == nil {
			err = t.createSchema(ctx, e.Name.Schema)
		}
		if err == nil {
			err = conn.QueryRow(ctx, labelsSQL, e.Name.Schema, e.Name.Table).Scan(&has)
		}
		if errors.Is(err, pgx.ErrNoRows) {
			return t.exec(ctx, enumSQL(e))
		}
	}
	if err != nil {
		return err
	}
	var statements []string
	place := ""
	for _, label := range slices.Backward(e.Labels()) {
		if !slices.Contains(has, label) {
			statements = append(statements, fmt.Sprintf("ALTER TYPE %s ADD VALUE IF NOT EXISTS %s%s", pgsql.Table(e.Name), pgsql.Text(label), place))
		}
		place = " BEFORE " + pgsql.Text(label)
	}
	if len(statements) == 0 {
		return nil
	}
	// A label cannot be used in the transaction that adds it, and harms nothing if it comes early.
	apart, err := t.login.Connect(ctx, conn.Config())
	if err != nil {
		return err
	}
	defer pglogin.HangUp(apart.PgConn())
	if err := t.afterConnect(ctx, apart); err != nil {
		return err
	}
	if _, err := apart.Exec(ctx, "SET standard_conforming_strings = on"); err != nil {
		return err
	}
	_, err = apart.Exec(ctx, strings.Join(statements, "; "))
	if code := pgsql.State(err); code == pgsql.UndefinedObject || code == pgsql.UndefinedSchema { // This transaction has made the type.
		return t.exec(ctx, statements...)
	}
	return err
}
