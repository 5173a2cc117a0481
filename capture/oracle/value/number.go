package value

import (
	"errors"
	"math"
	"math/big"
	"strings"

	"redoline/pkg/table"
	"redoline/schemas"
)

// A NUMBER is an exponent byte and up to 20 digits in base 100, with no zero
// digit at either end. Its magnitude is d1×100^e + d2×100^(e-1) + ….
//
//	          first byte  digit byte  end
//	positive  0xc1 + e    d + 1
//	negative  0x3e - e    101 - d     0x66, unless there are 20 digits
//
// Zero is the one byte 0x80, with which the smallest positive numbers start too.
const (
	maxPairs    = 20
	negativeEnd = 0x66

	storedZero             = "\x80"
	storedInfinity         = "\xff\x65"
	storedNegativeInfinity = "\x00"
)

var (
	errNumberLength = malformed("NUMBER", "it has no digits, or too many")
	errNumberEnd    = malformed("NUMBER", "it is negative and lacks its end byte")
	errNumberDigit  = malformed("NUMBER", "a digit is out of range")
	errNumberZeros  = malformed("NUMBER", "it starts or ends with a zero digit")
	errPrecision    = errors.New("the number has more digits than the declared precision allows")
	errScale        = errors.New("the number is finer than the declared scale allows")
)

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9,
	1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// number is a finite NUMBER other than zero.
type number struct {
	negative bool
	pairs    [maxPairs]byte // the digits in base 100
	count    int            // of pairs
	last     int            // the last pair counts units of 10^last
	// The magnitude is below 10^high and a multiple of 10^low, both at their tightest.
	high, low int
}

func (n *number) parse(stored []byte) error {
	digits := stored[1:]
	exponent := int(stored[0]) - 0xc1
	flip, bias := byte(0), byte(1)
	if n.negative = stored[0] < 0x80; n.negative {
		exponent = 0x3e - int(stored[0])
		flip, bias = 0xff, 0xff-101
		switch {
		case stored[len(stored)-1] == negativeEnd && len(digits) > 0 && len(digits) <= maxPairs:
			digits = digits[:len(digits)-1]
		case len(digits) < maxPairs:
			return errNumberEnd
		}
	}
	if len(digits) == 0 || len(digits) > maxPairs {
		return errNumberLength
	}
	var pair byte
	for i, b := range digits {
		if pair = (b ^ flip) - bias; pair > 99 {
			return errNumberDigit
		}
		n.pairs[i] = pair
	}
	if n.pairs[0] == 0 || pair == 0 {
		return errNumberZeros
	}
	n.count = len(digits)
	n.last = 2 * (exponent - n.count + 1)
	n.high, n.low = 2*exponent+1, n.last
	if n.pairs[0] >= 10 {
		n.high++
	}
	if pair%10 == 0 {
		n.low++
	}
	return nil
}

var zeros = strings.Repeat("0", 130)

// appendPlain appends n as a table.Number.
func (n *number) appendPlain(dst []byte) []byte {
	var buffer [2 * maxPairs]byte
	for i, pair := range n.pairs[:n.count] {
		buffer[2*i], buffer[2*i+1] = '0'+pair/10, '0'+pair%10
	}
	end := 2*n.count - (n.low - n.last)
	digits := buffer[end-(n.high-n.low) : end]

	size := max(n.high, 1)
	if n.low < 0 {
		size += 1 - n.low
	}
	if n.negative {
		dst = append(schemas.AppendLong(dst, int64(size+1)), '-')
	} else {
		dst = schemas.AppendLong(dst, int64(size))
	}
	switch {
	case n.low >= 0:
		return append(append(dst, digits...), zeros[:n.low]...)
	case n.high > 0:
		return append(append(append(dst, digits[:n.high]...), '.'), digits[n.high:]...)
	default:
		return append(append(append(dst, "0."...), zeros[:-n.high]...), digits...)
	}
}

// unscaled returns n×10^scale, which must be whole and of at most 18 digits.
func (n *number) unscaled(scale int) int64 {
	v := joinPairs(n.pairs[:n.count])
	if shift := n.last + scale; shift >= 0 {
		v *= powersOfTen[shift]
	} else {
		v /= 10 // an odd scale ends in the middle of a pair
	}
	if n.negative {
		return -int64(v)
	}
	return int64(v)
}

func joinPairs(pairs []byte) uint64 {
	var v uint64
	for _, pair := range pairs {
		v = v*100 + uint64(pair)
	}
	return v
}

// plainNumber decodes the numbers that have no decimal precision. They span the
// whole exponent range, INTEGER included.
type plainNumber struct{ scale int }

func plainNumberColumn() *Column {
	return newColumn(Number, table.Type{Kind: table.Number}, plainNumber{scale: math.MaxInt}.append)
}

func scaledNumberColumn(scale int) (*Column, error) {
	return newColumn(Number, table.Type{Kind: table.Number}, plainNumber{scale}.append), checkScale(scale)
}

func checkScale(scale int) error { return checkRange("scale", scale, -84, 127) }

func (p plainNumber) append(dst, stored []byte) ([]byte, error) {
	switch string(stored) {
	case storedZero:
		return schemas.AppendBytes(dst, "0"), nil
	case storedInfinity:
		return schemas.AppendBytes(dst, "Infinity"), nil
	case storedNegativeInfinity:
		return schemas.AppendBytes(dst, "-Infinity"), nil
	}
	var n number
	if err := n.parse(stored); err != nil {
		return dst, err
	}
	if -n.low > p.scale {
		return dst, errScale
	}
	return n.appendPlain(dst), nil
}

// fixedNumber decodes NUMBER(precision, scale).
type fixedNumber struct {
	precision, scale int
	as               table.Type
	wide, operand    big.Int // kept for their memory
}

func fixedNumberColumn(precision, scale int) (*Column, error) {
	f := &fixedNumber{precision: precision, scale: scale}
	switch {
	case scale > 0:
		f.as = table.Type{Kind: table.Decimal, Precision: max(precision, scale), Scale: scale}
	case precision-scale > table.MaxIntegerDigits:
		f.as = table.Type{Kind: table.Decimal, Precision: precision - scale}
	default:
		f.as = table.Type{Kind: table.Integer, Precision: precision - scale}
	}
	return newColumn(Number, f.as, f.append), errors.Join(checkRange("precision", precision, 1, 38), checkScale(scale))
}

func (f *fixedNumber) append(dst, stored []byte) ([]byte, error) {
	var unscaled int64
	if string(stored) != storedZero {
		var n number
		switch err := n.parse(stored); {
		case err != nil:
			return dst, err
		case n.high > f.precision-f.scale:
			return dst, errPrecision
		case -n.low > f.scale:
			return dst, errScale
		case n.high+f.as.Scale > table.MaxIntegerDigits:
			return schemas.AppendBigDecimal(dst, f.wideUnscaled(&n)), nil
		}
		unscaled = n.unscaled(f.as.Scale)
	}
	if f.as.Kind == table.Integer {
		return schemas.AppendLong(dst, unscaled), nil
	}
	return schemas.AppendDecimal(dst, unscaled), nil
}

// wideUnscaled is number.unscaled for any size. It works 18 digits at a time.
func (f *fixedNumber) wideUnscaled(n *number) *big.Int {
	const step = table.MaxIntegerDigits
	v := f.wide.SetUint64(0)
	for i := 0; i < n.count; i += step / 2 {
		pairs := n.pairs[i:min(i+step/2, n.count)]
		v.Mul(v, f.operand.SetUint64(powersOfTen[2*len(pairs)]))
		v.Add(v, f.operand.SetUint64(joinPairs(pairs)))
	}
	shift := n.last + f.as.Scale
	if shift < 0 {
		v.Quo(v, f.operand.SetUint64(10))
	}
	for ; shift > 0; shift -= step {
		v.Mul(v, f.operand.SetUint64(powersOfTen[min(shift, step)]))
	}
	if n.negative {
		v.Neg(v)
	}
	return v
}
