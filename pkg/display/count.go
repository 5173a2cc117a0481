package display

import (
	"fmt"

	"github.com/dustin/go-humanize/english"
)

// Count spells a number with its noun, as "1 row" or "2 rows".
func Count[N ~int | ~int64](n N, noun string) string {
	return fmt.Sprintf("%d %s", n, english.PluralWord(int(n), noun, ""))
}
