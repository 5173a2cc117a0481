package sqltext_test

import (
	"testing"

	"redoline/e2e/orasim/raise"
	"redoline/e2e/orasim/scalar"
	"redoline/e2e/orasim/sqltext"
)

func FuzzTypesKeepTheirMeaningWhenSpelled(f *testing.F) {
	for _, seed := range []string{
		"INT", "NUMBER(5,-2)", "DOUBLE PRECISION", "CHARACTER VARYING(3 CHAR)", "NCHAR", "RAW(9)", "LONG RAW",
		"TIMESTAMP(0) WITH LOCAL TIME ZONE", "INTERVAL DAY(9) TO SECOND", "INTERVAL YEAR TO MONTH",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var read scalar.Type
		if raise.Try(func() { read = sqltext.NewParser(text).Type() }) != nil {
			return
		}
		if again := sqltext.NewParser(read.String()).Type(); again != read {
			t.Errorf("%q is %#v, but its spelling %s is %#v", text, read, read, again)
		}
	})
}
