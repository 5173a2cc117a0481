package value

import (
	"encoding/binary"
	"errors"
	"math"

	"redoline/pkg/table"
	"redoline/schemas"
)

var (
	errFloatLength  = malformed("BINARY_FLOAT", "it is not 4 bytes long")
	errDoubleLength = malformed("BINARY_DOUBLE", "it is not 8 bytes long")
	errBoolean      = malformed("BOOLEAN", "it is not the one byte 0 or 1")
	errTooLong      = errors.New("the value is longer than the declared length")
)

// ieeeBits undoes what makes stored floats sort as bytes: a positive one has its
// sign bit set, and a negative one has all its bits inverted.
func ieeeBits[T uint32 | uint64](stored T) T {
	if sign := ^(^T(0) >> 1); stored&sign != 0 {
		return stored &^ sign
	}
	return ^stored
}

func appendBinaryFloat(dst, stored []byte) ([]byte, error) {
	if len(stored) != 4 {
		return dst, errFloatLength
	}
	return schemas.AppendFloat32(dst, math.Float32frombits(ieeeBits(binary.BigEndian.Uint32(stored)))), nil
}

func appendBinaryDouble(dst, stored []byte) ([]byte, error) {
	if len(stored) != 8 {
		return dst, errDoubleLength
	}
	return schemas.AppendFloat64(dst, math.Float64frombits(ieeeBits(binary.BigEndian.Uint64(stored)))), nil
}

func appendBoolean(dst, stored []byte) ([]byte, error) {
	if len(stored) != 1 || stored[0] > 1 {
		return dst, errBoolean
	}
	return schemas.AppendBoolean(dst, stored[0] == 1), nil
}

func appendBytes(dst, stored []byte) ([]byte, error) { return schemas.AppendBytes(dst, stored), nil }

func rawColumn(length int) (*Column, error) {
	c := apartColumn(Raw, table.Bytes, appendBytes, nil)
	if length <= maxInlineRaw {
		c.content = nil
		c.decode = func(dst, stored []byte) ([]byte, error) {
			if len(stored) > length {
				return dst, errTooLong
			}
			return appendBytes(dst, stored)
		}
	}
	return c, checkRange("length", length, 1, maxExtended)
}
