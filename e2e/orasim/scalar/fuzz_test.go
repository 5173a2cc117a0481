package scalar_test

import (
	"testing"

	"redoline/e2e/orasim/raise"
	"redoline/e2e/orasim/scalar"
)

func FuzzValuesSurviveBeingSpelled(f *testing.F) {
	types := []scalar.Type{
		scalar.Number, scalar.Double, scalar.Raw, scalar.RowID, scalar.Date, scalar.Timestamp, scalar.Zoned, scalar.YearMonth, scalar.DaySecond,
	}
	for i, seed := range []string{
		"-1.25e-100", "0.1", "0aFF", "AAASt5AAHAAAAFcAAB", "-4712-01-01", "1500-02-29 23:59:59.000000001", "2026-07-01 12:00:00.5 Europe/London",
		"-12-3", "999999999 23:59:59.999999999",
	} {
		f.Add(uint8(i), seed)
	}
	f.Add(uint8(7), "999999999-99")
	nls := scalar.DefaultNLS()
	nls.DateFormat = "SYYYY-MM-DD HH24:MI:SS"
	nls.TimestampFormat, nls.ZonedFormat = nls.DateFormat+".FF", nls.DateFormat+".FF TZR"
	f.Fuzz(func(t *testing.T, kind uint8, text string) {
		typ, value := types[int(kind)%len(types)], ""
		if raise.Try(func() { value = nls.Convert(text, scalar.Text, typ) }) != nil {
			return
		}
		spelled := nls.Convert(value, typ, scalar.Text)
		if again := nls.Convert(nls.Convert(spelled, scalar.Text, typ), typ, scalar.Text); again != spelled {
			t.Errorf("%q as %s is spelled %q, and that %q", text, typ, spelled, again)
		}
	})
}
