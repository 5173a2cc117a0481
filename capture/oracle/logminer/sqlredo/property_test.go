package sqlredo

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"redoline/capture/oracle/redo"
	"redoline/capture/oracle/value"
)

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func unistr(text string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit >= 0x80 || unit == '\\' {
			fmt.Fprintf(&escaped, `\%04X`, unit)
		} else {
			escaped.WriteByte(byte(unit))
		}
	}
	return "UNISTR(" + quote(escaped.String()) + ")"
}

// No text, however much it looks like SQL, leaks into its neighbours, and a row
// reads the same by name as by position.
func TestNamesAndPositionsAgree(t *testing.T) {
	layout := layoutOf(t, value.Settings{}, "A VARCHAR2(999)", "B NVARCHAR2(999)", "C VARCHAR2(999)")
	piece := rapid.OneOf(rapid.SampledFrom([]string{"'", "''", `"`, `\`, ")", "','", ` and "C" = '`, " where ", "||", ";", "/*", "\n", "NULL"}), rapid.StringN(1, 3, -1))
	text := rapid.Map(rapid.SliceOfN(piece, 1, 8), func(pieces []string) string { return strings.Join(pieces, "") })
	var p Parser
	rapid.Check(t, func(t *rapid.T) {
		a, b, c := text.Draw(t, "a"), text.Draw(t, "b"), text.Draw(t, "c")
		var national string
		for _, unit := range utf16.Encode([]rune(b)) {
			national += fmt.Sprintf("%04x", unit)
		}
		var images [2][]string
		for i, statement := range []string{
			fmt.Sprintf(`update "S"."T" set "A" = %s, "B" = %s where "C" = %s;`, quote(a), unistr(b), quote(c)),
			fmt.Sprintf(`update "S"."T" set "COL 1" = HEXTORAW('%x'), "COL 2" = HEXTORAW('%s') where "COL 3" = HEXTORAW('%x');`, a, national, c),
		} {
			var row redo.Row
			if err := p.Row([]byte(statement), layout, &row); err != nil || show(layout, row.After) != a+"|"+b+"|"+c {
				t.Fatalf("%s\ngives %s, %v", statement, show(layout, row.After), err)
			}
			for _, stored := range row.After {
				images[i] = append(images[i], string(stored))
			}
		}
		if !slices.Equal(images[0], images[1]) {
			t.Errorf("by name %x, by position %x", images[0], images[1])
		}
	})
}
