package flashback

import (
	"fmt"
	"strings"

	"redoline/capture/oracle/connect"
	"redoline/capture/oracle/deferred"
	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/value"
)

// query is the SELECT of a request. Its first columns identify a row. Each
// requested column follows, and after a LOB its length.
type query struct {
	*deferred.Request
	sql         string
	args        []connect.Arg
	byRowID     bool
	identifying int
	// wanted holds the places in Rows by the name of their address.
	wanted map[string][]int
}

func newQuery(request *deferred.Request, limit int) (*query, error) {
	q := &query{Request: request, byRowID: request.Rows[0].RowID != "", wanted: map[string][]int{}}
	items := []string{"ROWID"}
	if !q.byRowID {
		items = nil
		for _, i := range q.Layout.Identity {
			items = append(items, q.name(i))
		}
	}
	q.identifying = len(items)
	for _, i := range q.Columns {
		if expression := q.expression(i); q.Layout.Decoders[i].Class.IsLOB() {
			items = append(items, fmt.Sprintf("CASE WHEN DBMS_LOB.GETLENGTH(%[1]s) <= %[2]d THEN %[1]s END, DBMS_LOB.GETLENGTH(%[1]s)", expression, limit))
		} else {
			items = append(items, expression)
		}
	}
	scn := q.bind(connect.Uint(q.SCN))
	where, err := q.where()
	t := q.Layout.Source
	q.sql = fmt.Sprintf("SELECT %s FROM %s.%s AS OF SCN %s WHERE %s", strings.Join(items, ", "), connect.Identifier(t.Schema), connect.Identifier(t.Name), scn, where)
	return q, err
}

func (q *query) name(column int) string { return connect.Identifier(q.Layout.Columns[column].Name) }

func (q *query) expression(column int) string {
	switch name := q.name(column); {
	case q.Layout.Decoders[column].Class != value.Document:
		return name
	case strings.EqualFold(strings.TrimSpace(q.Layout.Columns[column].Type), "JSON"):
		return "JSON_SERIALIZE(" + name + " RETURNING CLOB)"
	default:
		return "XMLSERIALIZE(CONTENT " + name + " AS CLOB NO INDENT)"
	}
}

func (q *query) bind(arg connect.Arg) string {
	q.args = append(q.args, arg)
	return fmt.Sprint(":", len(q.args))
}

func (q *query) where() (string, error) {
	var terms []string
	for i, address := range q.Rows {
		identity := address.Key
		if q.byRowID {
			identity = [][]byte{[]byte(address.RowID)}
		}
		name, err := q.nameOf(identity)
		if err != nil {
			return "", err
		}
		if q.wanted[name] = append(q.wanted[name], i); q.byRowID {
			terms = append(terms, "CHARTOROWID("+q.bind(connect.Text(address.RowID))+")")
			continue
		}
		equal := make([]string, len(address.Key))
		for k, column := range q.Layout.Identity {
			if equal[k], err = q.equals(column, address.Key[k]); err != nil {
				return "", err
			}
		}
		terms = append(terms, "("+strings.Join(equal, " AND ")+")")
	}
	if q.byRowID {
		return "ROWID IN (" + strings.Join(terms, ", ") + ")", nil
	}
	return strings.Join(terms, " OR "), nil
}

// nameOf spells an address as Avro, in which a value has only one form.
func (q *query) nameOf(identity [][]byte) (string, error) {
	if q.byRowID {
		return string(identity[0]), nil
	}
	var name []byte
	for k, column := range q.Layout.Identity {
		var err error
		if name, err = q.Layout.Decoders[column].Append(name, identity[k]); err != nil {
			return "", redo.Gap(fmt.Sprintf("key column %s: %v", q.Layout.Columns[column].Name, err))
		}
	}
	return string(name), nil
}

// casts turn stored bytes into a value on the server, past the driver's encoders.
var casts = map[value.Class]string{
	value.Number: "UTL_RAW.CAST_TO_NUMBER", value.Text: "UTL_RAW.CAST_TO_VARCHAR2", value.NationalText: "UTL_RAW.CAST_TO_NVARCHAR2", value.Raw: "",
}

// CanFind reports whether a row can be found by a key column of this kind.
func CanFind(column *value.Column) bool {
	_, cast := casts[column.Class]
	return cast && !column.IsApart() || column.Class == value.Date || column.Class == value.Timestamp
}

// equals compares a column with a stored value that its decoder has accepted.
func (q *query) equals(column int, stored []byte) (string, error) {
	decoder := q.Layout.Decoders[column]
	if !CanFind(decoder) {
		return "", redo.Gap("a value that the log lacks could not be read: no row is found by a key of the type " + q.Layout.Columns[column].Type)
	}
	if cast, ok := casts[decoder.Class]; ok {
		return fmt.Sprintf("%s = %s(%s)", q.name(column), cast, q.bind(connect.Bytes(stored))), nil
	}
	clock := fmt.Sprintf("%04d-%02d-%02d %02d:%02d:%02d", (int(stored[0])-100)*100+int(stored[1])-100, stored[2], stored[3], stored[4]-1, stored[5]-1, stored[6]-1)
	if decoder.Class == value.Date {
		return fmt.Sprintf("%s = TO_DATE(%s, 'SYYYY-MM-DD HH24:MI:SS')", q.name(column), q.bind(connect.Text(clock))), nil
	}
	nanos := 0
	for _, b := range stored[7:] {
		nanos = nanos<<8 | int(b)
	}
	return fmt.Sprintf("%s = TO_TIMESTAMP(%s, 'SYYYY-MM-DD HH24:MI:SS.FF9')", q.name(column), q.bind(connect.Text(fmt.Sprintf("%s.%09d", clock, nanos)))), nil
}
