package query

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"

	"redoline/e2e/orasim/raise"
	"redoline/e2e/orasim/scalar"
)

// pad returns what LPAD and RPAD keep of their text, and what they add.
func pad(a []string) (kept, fill string) {
	const longest = 32767
	return padUpTo(a, longest)
}

func padUpTo(a []string, longest int) (kept, fill string) {
	runes, width := []rune(a[0]), min(max(whole(a[1]), 0), longest)
	if len(runes) >= width {
		return string(runes[:width]), ""
	}
	filler, missing := []rune(a[2]), width-len(runes)
	return a[0], strings.Repeat(a[2], missing/len(filler)) + string(filler[:missing%len(filler)])
}

func substring(a []string) string {
	runes, from, length := []rune(a[0]), whole(a[1]), whole(a[2])
	if from < 0 {
		from += len(runes)
	} else if from > 0 {
		from--
	}
	if from < 0 || from >= len(runes) || length < 1 {
		return ""
	}
	return string(runes[from:min(from+length, len(runes))])
}

var escapes = regexp.MustCompile(`\\\\|(\\[[:xdigit:]]{4})+`)

func unescape(a []string) string {
	return escapes.ReplaceAllStringFunc(a[0], func(run string) string {
		if run == `\\` {
			return `\`
		}
		var units []uint16
		for _, digits := range strings.Split(run, `\`)[1:] {
			unit, _ := strconv.ParseUint(digits, 16, 16) // The pattern has checked them.
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}

var patterns, likePatterns sync.Map

func pattern(expression string) *regexp.Regexp {
	if known, ok := patterns.Load(expression); ok {
		return known.(*regexp.Regexp)
	}
	compiled, err := regexp.Compile(expression)
	if err != nil {
		raise.ORA(12726, "the regular expression is invalid: %v", err)
	}
	patterns.Store(expression, compiled)
	return compiled
}

func like(subject, wildcards, escape string) bool {
	key := [2]string{wildcards, escape}
	known, ok := likePatterns.Load(key)
	if !ok {
		expression, escaped := "(?s)^", false
		for _, r := range wildcards {
			switch c := string(r); {
			case !escaped && c == escape:
				escaped = true
			case !escaped && c == "%":
				expression += ".*"
			case !escaped && c == "_":
				expression += "."
			default:
				expression, escaped = expression+regexp.QuoteMeta(c), false
			}
		}
		known = pattern(expression + "$")
		likePatterns.Store(key, known)
	}
	return known.(*regexp.Regexp).MatchString(subject)
}

var numberModel = regexp.MustCompile(`^(FM)?(9*)(0[09]*)?(?:[.D]([09]+))?$`)

// formatNumber knows the text-minimum model, and plain runs of digits.
func formatNumber(nls *scalar.NLS, v, model string) string {
	const widestMinimum = 64
	model = strings.ToUpper(model)
	if model == "TM" || model == "TM9" {
		return nls.NumberText(v, widestMinimum)
	}
	m := numberModel.FindStringSubmatch(model)
	if m == nil {
		raise.Unsupported("the number format " + model)
	}
	digits, negative := strings.CutPrefix(scalar.Round(scalar.Rat(v), len(m[4])).FloatString(len(m[4])), "-")
	integer, fraction, _ := strings.Cut(digits, ".")
	if m[4] != "" {
		integer, fraction = strings.TrimPrefix(integer, "0"), "."+fraction
	}
	width := len(m[2]+m[3]+fraction) + 1
	if len(integer) > len(m[2]+m[3]) {
		return strings.Repeat("#", width)
	}
	if digits = fmt.Sprintf("%0*s%s", len(m[3]), integer, fraction); negative {
		digits = "-" + digits
	}
	if m[1] != "" {
		return digits
	}
	return fmt.Sprintf("%*s", width, digits)
}
