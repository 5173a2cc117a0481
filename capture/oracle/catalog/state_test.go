package catalog

import (
	"bytes"
	"compress/gzip"
	"errors"
	"testing"
)

func FuzzRestore(f *testing.F) {
	f.Add(`{"version":1,"tables":[{"source":{"schema":"A","name":"T","object":9,"key":["ID"],"columns":[{"name":"ID","type":"NUMBER(9)","position":1}]}}]}`)
	f.Add(`{"version":1,"tables":[{}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, err := packer.Write([]byte(text))
		if err = errors.Join(err, packer.Close()); err != nil {
			t.Fatal(err)
		}
		c, err := Restore(packed.Bytes(), Options{})
		if err != nil {
			return
		}
		if again, err := Restore(c.Snapshot()().Bytes, Options{}); err != nil || len(again.Tables()) != len(c.Tables()) {
			t.Fatalf("a catalog's own snapshot does not give it back: %v", err)
		}
	})
}
