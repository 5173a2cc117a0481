package design

import (
	"context"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/ddl"
	"redoline/pkg/table"
)

func (r *reading) readColumns(ctx context.Context) error {
	return r.each(ctx, `SELECT TABLE_NAME, COLUMN_NAME, DATA_TYPE, DATA_LENGTH, VIRTUAL_COLUMN, IDENTITY_COLUMN, DEFAULT_ON_NULL, DATA_DEFAULT
		FROM DBA_TAB_COLS WHERE OWNER = :1 AND TABLE_NAME IN (%s) AND USER_GENERATED = 'YES' ORDER BY INTERNAL_COLUMN_ID`,
		func(d *draft, row *connect.Row) {
			name, isRaw, length := row.Text(), row.Is("RAW"), row.Int()
			virtual, identity, onNull, initial := row.Is("YES"), row.Is("YES"), row.Is("YES"), string(row.Bytes())
			if isRaw {
				d.rawBytes[name] = length
			}
			switch replicated := d.definition.Index(name) >= 0; {
			case replicated && !virtual:
				if value, ok := ddl.ReadDefault(initial, r.schema, d.definition.Columns[d.definition.Index(name)]); !ok {
					d.leaveOut("the default of column %s: it is no constant, present time, or next value of a sequence of its schema", name)
				} else if value != nil {
					d.defaults = append(d.defaults, columnDefault{*value, identity, onNull})
				}
			case !replicated && virtual && initial != "":
				d.leaveOut("virtual column %s: its values are not in the log", name)
			}
		})
}

// columnDefault is a default whose sequence, if it has one, is known only by name.
type columnDefault struct {
	table.Default
	identity, onNull bool
}

func (d *draft) addDefaults(all *sequences) {
	for _, value := range d.defaults {
		if value.Sequence != "" {
			switch s := all.take(value.Sequence); {
			case s == nil:
				d.leaveOut("the default of column %s: the schema has no sequence %s whose numbers fit 64 bits", value.Column, value.Sequence)
				continue
			case value.identity:
				value.Sequence, s.Name, value.Identity = "", "", s
			default:
				d.addSequence(*s)
			}
		}
		if d.Defaults = append(d.Defaults, value.Default); value.onNull {
			d.leaveOut("ON NULL in the default of column %s: it applies only where an insert gives no value", value.Column)
		}
	}
}
