package datum

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A NUMBER holds 20 digits in base 100, from 1e-130 to just under 1e126.
const (
	maxCentesimals = 20
	minPoint       = -129
	maxPoint       = 126
)

var numberSyntax = regexp.MustCompile(`^([+-]?)(\d*)\.?(\d*)(?:[eE]([+-]?\d{1,4}))?$`)

// decimal is the number 0.digits × 10^point. Its digits neither start nor end
// with a zero, and zero has none.
type decimal struct {
	negative bool
	digits   string
	point    int
}

// Number returns the NUMBER that text spells, such as "-1.5e20". It refuses one
// that could be stored only by rounding.
func Number(text string) (Value, error) {
	m := numberSyntax.FindStringSubmatch(text)
	if m == nil || m[2]+m[3] == "" {
		return Value{}, fmt.Errorf("%q is not a number", text)
	}
	exponent, _ := strconv.Atoi(m[4]) // Absent, it is 0.
	d := newDecimal(m[1] == "-", m[2]+m[3], len(m[2])+exponent)
	if d.point < minPoint || d.point > maxPoint || len(d.digits)+d.point&1 > 2*maxCentesimals {
		return Value{}, fmt.Errorf("%s does not fit in a NUMBER", text)
	}
	return d.value(), nil
}

// Int returns a whole NUMBER.
func Int(n int64) Value { return Scaled(n, 0) }

// Scaled returns the NUMBER n / 10^scale.
func Scaled(n int64, scale int) Value {
	digits := strings.TrimPrefix(strconv.FormatInt(n, 10), "-")
	return newDecimal(n < 0, digits, len(digits)-scale).value()
}

func newDecimal(negative bool, digits string, point int) decimal {
	significant := strings.TrimLeft(digits, "0")
	if significant == "" {
		return decimal{}
	}
	return decimal{negative, strings.TrimRight(significant, "0"), point - len(digits) + len(significant)}
}

func (d decimal) value() Value {
	if d.digits == "" {
		return Value{"\x80", "0"}
	}
	return Value{d.stored(), d.text()}
}

func (d decimal) stored() string {
	digit := func(i int) byte {
		if i < 0 || i >= len(d.digits) {
			return 0
		}
		return d.digits[i] - '0'
	}
	// Pairs of digits are counted from the point, so an odd point leaves the first digit alone.
	odd := d.point & 1
	b := make([]byte, 1, 1+maxCentesimals)
	b[0] = byte(0xc0 + (d.point+odd)/2)
	for i := -odd; i < len(d.digits); i += 2 {
		b = append(b, 10*digit(i)+digit(i+1)+1)
	}
	if d.negative {
		b[0] = ^b[0]
		for i := 1; i < len(b); i++ {
			b[i] = 102 - b[i]
		}
		if len(b) <= maxCentesimals {
			b = append(b, 102)
		}
	}
	return string(b)
}

func (d decimal) text() string {
	sign := ""
	if d.negative {
		sign = "-"
	}
	switch {
	case d.point <= 0:
		return sign + "0." + strings.Repeat("0", -d.point) + d.digits
	case d.point >= len(d.digits):
		return sign + d.digits + strings.Repeat("0", d.point-len(d.digits))
	default:
		return sign + d.digits[:d.point] + "." + d.digits[d.point:]
	}
}
