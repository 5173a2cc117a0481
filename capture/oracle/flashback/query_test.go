package flashback

import (
	"errors"
	"testing"

	"redoline/capture/oracle/deferred"
	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/value"
)

func TestQueries(t *testing.T) {
	values, err := value.NewDatabase(value.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	const from = ` FROM "app"."T; --" AS OF SCN :1 WHERE `
	midnight := []byte{120, 124, 2, 29, 1, 1, 1}
	for _, c := range []struct{ key, column, want string }{
		{"TIMESTAMP(3)", "RAW(3000)", `SELECT "K", "c d"` + from + `("K" = TO_TIMESTAMP(:2, 'SYYYY-MM-DD HH24:MI:SS.FF9'))`},
		{"RAW(8)", "JSON", `SELECT "K", CASE WHEN DBMS_LOB.GETLENGTH(JSON_SERIALIZE("c d" RETURNING CLOB)) <= 9 THEN JSON_SERIALIZE("c d" RETURNING CLOB) END, ` +
			`DBMS_LOB.GETLENGTH(JSON_SERIALIZE("c d" RETURNING CLOB))` + from + `("K" = (:2))`},
		{"BINARY_DOUBLE", "CLOB", ""},
	} {
		source := &dictionary.Table{Schema: "app", Name: "T; --", Key: []string{"K"}, Columns: []dictionary.Column{{Name: "K", Type: c.key}, {Name: "c d", Type: c.column}}}
		layout, err := source.Layout(values)
		if err != nil {
			t.Fatal(err)
		}
		q, err := newQuery(&deferred.Request{Layout: layout, Columns: []int{1}, Rows: []deferred.Address{{Key: [][]byte{midnight}}}}, 9)
		if c.want == "" && !errors.As(err, new(redo.Gap)) || c.want != "" && (err != nil || q.sql != c.want) {
			t.Errorf("%s: got %s: %v", c.key, q.sql, err)
		}
	}
}
