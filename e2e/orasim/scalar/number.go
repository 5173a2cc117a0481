package scalar

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"redoline/e2e/orasim/datum"
	"redoline/e2e/orasim/raise"
	"redoline/e2e/orasim/tns"
)

// decimal is the number 0.digits × 10^point. Zero has no digits.
type decimal struct {
	sign, digits string
	point        int
}

func decimalOf(v string) decimal {
	d, head, body := decimal{}, v[0], v[1:]
	if head < 0x80 {
		d.sign, head, body = "-", ^head, strings.TrimSuffix(body, "\x66")
	}
	digits := make([]byte, 0, 40)
	for i := range len(body) {
		pair := body[i] - 1
		if d.sign != "" {
			pair = 101 - body[i]
		}
		digits = append(digits, '0'+pair/10%10, '0'+pair%10)
	}
	significant := strings.TrimLeft(string(digits), "0")
	if significant == "" {
		return decimal{}
	}
	d.digits, d.point = strings.TrimRight(significant, "0"), 2*(int(head)-0xc0)-len(digits)+len(significant)
	return d
}

// plain spells the number with no exponent, and lead before a bare fraction.
func (d decimal) plain(lead string) string {
	switch {
	case d.digits == "":
		return "0"
	case d.point <= 0:
		return d.sign + lead + "." + strings.Repeat("0", -d.point) + d.digits
	case d.point >= len(d.digits):
		return d.sign + d.digits + strings.Repeat("0", d.point-len(d.digits))
	}
	return d.sign + d.digits[:d.point] + "." + d.digits[d.point:]
}

// numberText spells a NUMBER in the fewest characters, with an exponent above width.
func numberText(v string, width int) string {
	d := decimalOf(v)
	if text := d.plain(""); len(text) <= width {
		return text
	}
	fraction := d.digits[1:]
	if fraction == "" {
		fraction = "0"
	}
	return fmt.Sprintf("%s%s.%sE%+03d", d.sign, d.digits[:1], fraction, d.point-1)
}

// Int returns a whole NUMBER.
func Int[N ~int | ~int64 | ~uint16 | ~uint32 | ~uint64](n N) string {
	if n > 0 && int64(n) < 0 {
		return ParseNumber(strconv.FormatUint(uint64(n), 10))
	}
	return datum.Int(int64(n)).Stored
}

// Small returns a NUMBER that is whole and has at most 18 digits.
func Small(v string) (n int64, ok bool) {
	d := decimalOf(v)
	if d.point < len(d.digits) || d.point > 18 {
		return 0, false
	}
	n, err := strconv.ParseInt(d.plain(""), 10, 64)
	return n, err == nil
}

// Whole returns a NUMBER without its fraction, within the range of int64. NULL is 0.
func Whole(v string) int64 {
	if v == "" {
		return 0
	}
	text, _, _ := strings.Cut(decimalOf(v).plain("0"), ".")
	n, _ := strconv.ParseInt(text, 10, 64) // Out of range, it is the nearest.
	return n
}

// Rat returns a NUMBER exactly.
func Rat(v string) *big.Rat {
	r, _ := new(big.Rat).SetString(decimalOf(v).plain("0"))
	return r
}

// FromRat returns the nearest NUMBER.
func FromRat(r *big.Rat) string {
	const digits, finest, widest = 40, 170, 126
	if r.IsInt() && r.Num().IsInt64() {
		return Int(r.Num().Int64())
	}
	whole, fraction, _ := strings.Cut(new(big.Rat).Abs(r).FloatString(finest), ".")
	point := len(strings.TrimLeft(whole+fraction, "0")) - finest
	if point < -129 {
		return Int(0)
	}
	scale := digits - point&1 - point
	v, err := datum.Number(Round(r, scale).FloatString(max(scale, 0)))
	if err != nil || point > widest {
		raise.ORA(1426, "numeric overflow")
	}
	return v.Stored
}

// Round rounds half away from zero, to a number of decimal places.
func Round(r *big.Rat, places int) *big.Rat {
	half := new(big.Rat).Mul(big.NewRat(int64(r.Sign()), 2), pow10(-clampPlaces(places)))
	return Truncate(half.Add(half, r), places)
}

// Truncate drops the digits after a number of decimal places.
func Truncate(r *big.Rat, places int) *big.Rat {
	unit := pow10(clampPlaces(places))
	scaled := new(big.Rat).Mul(r, unit)
	return scaled.Quo(new(big.Rat).SetInt(new(big.Int).Quo(scaled.Num(), scaled.Denom())), unit)
}

func clampPlaces(places int) int { return min(max(places, -200), 200) }

var numberSyntax = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

// ParseNumber returns the NUMBER nearest to text.
func ParseNumber(text string) string {
	text = strings.TrimSpace(text)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Int(n)
	}
	if !numberSyntax.MatchString(text) {
		raise.ORA(1722, "invalid number")
	}
	if exact, err := datum.Number(text); err == nil {
		return exact.Stored
	}
	r, _ := new(big.Rat).SetString(text)
	return FromRat(r)
}

// Float returns a BINARY_FLOAT or BINARY_DOUBLE.
func Float(v string) float64 {
	b := []byte(v)
	if b[0] ^= 0x80; b[0]&0x80 != 0 {
		for i := range b {
			b[i] = ^v[i]
		}
	}
	if len(b) == 4 {
		return float64(math.Float32frombits(binary.BigEndian.Uint32(b)))
	}
	return math.Float64frombits(binary.BigEndian.Uint64(b))
}

// FromFloat returns a value of a binary type. Oracle has one NaN.
func FromFloat(f float64, t Type) string {
	if math.IsNaN(f) {
		f = math.Float64frombits(0x7ff8 << 48)
	}
	if t.Kind == tns.BinaryFloat {
		return datum.Float(float32(f)).Stored
	}
	return datum.Double(f).Stored
}

// floatText spells a binary number with all the digits that its type can need.
func floatText(v string) string {
	f, digits := Float(v), 16
	switch {
	case f == 0:
		return "0"
	case math.IsNaN(f):
		return "Nan"
	case math.IsInf(f, 0):
		return strings.TrimPrefix(fmt.Sprint(f), "+")
	case len(v) == 4:
		digits = 8
	}
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'E', digits, 64), "E")
	if mantissa = strings.TrimRight(mantissa, "0"); strings.HasSuffix(mantissa, ".") {
		mantissa += "0"
	}
	return fmt.Sprintf("%sE%c%03s", mantissa, exponent[0], exponent[1:])
}
