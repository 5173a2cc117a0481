package schemas

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed reports bytes that do not follow their Avro schema.
var ErrMalformed = errors.New("the record does not follow its Avro schema")

// AppendLong appends an Avro int or long, which is also the value of a
// table.Integer.
func AppendLong(dst []byte, v int64) []byte { return binary.AppendVarint(dst, v) }

// AppendBytes appends Avro bytes or a string, which is also the value of a
// table.Bytes, Text, Char or Number. Text must be valid UTF-8. A Number is in
// plain notation with no needless zero ("-0.5", "1200"), "Infinity" or
// "-Infinity", so that equal values have equal bytes.
func AppendBytes[T []byte | string](dst []byte, v T) []byte {
	return append(AppendLong(dst, int64(len(v))), v...)
}

// AppendBoolean appends an Avro boolean, the value of a table.Boolean.
func AppendBoolean(dst []byte, v bool) []byte {
	if v {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// cursor reads Avro binary. After the first fault it returns zero values, so a
// caller checks once, at the end.
type cursor struct {
	rest []byte
	bad  bool
}

func (c *cursor) fail() { c.rest, c.bad = nil, true }

func (c *cursor) long() int64 {
	if len(c.rest) > 0 && c.rest[0] < 0x80 {
		b := c.rest[0]
		c.rest = c.rest[1:]
		return int64(b>>1) ^ -int64(b&1)
	}
	v, n := binary.Varint(c.rest)
	if n <= 0 {
		c.fail()
		return 0
	}
	c.rest = c.rest[n:]
	return v
}

func (c *cursor) take(n int64) []byte {
	if n < 0 || n > int64(len(c.rest)) {
		c.fail()
		return nil
	}
	b := c.rest[:n:n]
	c.rest = c.rest[n:]
	return b
}

func (c *cursor) bytes() []byte { return c.take(c.long()) }

func (c *cursor) string() string { return string(c.bytes()) }

func (c *cursor) boolean() bool {
	b := c.take(1)
	return len(b) == 1 && b[0] != 0
}

// finish reports whether the bytes were sound and all were read.
func (c *cursor) finish() error {
	if c.bad || len(c.rest) > 0 {
		return ErrMalformed
	}
	return nil
}

func appendArray[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	if len(items) > 0 {
		dst = AppendLong(dst, int64(len(items)))
	}
	for _, item := range items {
		dst = appendItem(dst, item)
	}
	return append(dst, 0)
}

// block returns the number of items in an array's next block, or 0 at its end.
// Every item must take at least a byte.
func (c *cursor) block() int64 {
	count := c.long()
	if count < 0 { // The block's size in bytes follows.
		count = -count
		c.long()
	}
	if count < 0 || count > int64(len(c.rest)) {
		c.fail()
		return 0
	}
	return count
}

// readArray calls readItem for each item.
func readArray[T any](c *cursor, readItem func() T) (items []T) {
	for count := c.block(); count != 0; count = c.block() {
		for ; count > 0 && !c.bad; count-- {
			items = append(items, readItem())
		}
	}
	return items
}
