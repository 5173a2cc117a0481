package catalog

import (
	"errors"
	"strings"
	"testing"

	"redoline/capture/oracle/dictionary"
	"redoline/capture/oracle/redo"
	"redoline/pkg/mapping"
	"redoline/schemas"
)

func TestAnUpdateFromADefaultToNULLIsNeverLost(t *testing.T) {
	d, err := dictionary.Parse(strings.NewReader(`{"container":0,"tables":[{"schema":"A","name":"T","object":9,"key":["ID"],"columns":[
		{"name":"ID","type":"NUMBER(9)"},{"name":"SYS_NC00003$","ignore":true},
		{"name":"MAY","type":"NUMBER(9)","backfilled":true,"guard":"SYS_NC00003$"}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	rules, _ := mapping.Parse("%.%")
	c, err := New(d, Options{Rules: rules})
	if err != nil {
		t.Fatal(err)
	}
	one, null := []byte{0xc1, 2}, []byte{}
	update := func(guard []byte) (schemas.Value, error) {
		row := redo.Row{Op: schemas.OpUpdate, Object: 9, Before: redo.Image{one, null, null}, After: redo.Image{one, guard, null}}
		body, err := c.ByObject(9).AppendRow(nil, &row)
		var images schemas.Images
		if err == nil {
			err = images.Parse(body, row.Op, c.Definitions()[0])
		}
		if err != nil {
			return nil, err
		}
		return images.After[1], nil
	}
	if v, err := update([]byte{1}); err != nil || !v.IsNull() {
		t.Errorf("with its own bit set, got %v, %v; want NULL", v, err)
	}
	if v, err := update(null); err != nil || v.Logged() {
		t.Errorf("with no bit set, got %v, %v; want the column left alone", v, err)
	}
	if _, err := update([]byte{2}); !errors.As(err, new(redo.Gap)) {
		t.Errorf("with a bit that may be its own, got %v; want a gap", err)
	}
}
