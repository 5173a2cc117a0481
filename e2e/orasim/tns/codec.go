package tns

import (
	"fmt"
	"math/bits"
	"slices"
)

const (
	maxShortValue = 0xfc
	chunked       = 0xfe
	chunkSize     = 0x7fff
	// maxCount bounds a client's counts and lengths, before anything is allocated.
	maxCount = 1 << 20
)

// decoder reads a client's calls. A call has no length and may span packets,
// so every field has to be parsed. After the first error all reads return zero.
type decoder struct {
	more func() ([]byte, error)
	buf  []byte
	err  error
}

// abort ends the connection: past an unknown field the stream cannot be parsed.
func (d *decoder) abort(format string, args ...any) {
	d.fail(fmt.Errorf("unexpected "+format, args...))
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) bytes(n int) []byte {
	for d.err == nil && len(d.buf) < n {
		var b []byte
		b, d.err = d.more()
		d.buf = append(d.buf, b...)
	}
	if d.err != nil {
		return make([]byte, min(n, 8))
	}
	b := d.buf[:n:n]
	d.buf = d.buf[n:]
	return b
}

func (d *decoder) byte() byte { return d.bytes(1)[0] }

// uint reads a count byte and that many big-endian bytes.
func (d *decoder) uint() (v int) {
	n := int(d.byte())
	if n > 7 {
		d.abort("integer of %d bytes", n)
		return 0
	}
	for _, b := range d.bytes(n) {
		v = v<<8 | int(b)
	}
	return v
}

func (d *decoder) count() int {
	n := d.uint()
	if n > maxCount {
		d.abort("count of %d", n)
		return 0
	}
	return n
}

// skip passes over fields: b for a byte, i for an integer, d for a counted value.
func (d *decoder) skip(fields string) {
	for _, f := range fields {
		switch f {
		case 'b':
			d.byte()
		case 'i':
			d.uint()
		case 'd':
			d.counted()
		}
	}
}

// value reads a length-prefixed or chunked byte string. NULL is nil.
func (d *decoder) value() (v []byte) {
	switch n := d.byte(); n {
	case 0, 0xfd, 0xff:
	case chunked:
		for n := d.count(); n > 0; n = d.count() {
			v = append(v, d.bytes(n)...)
		}
	default:
		v = d.bytes(int(n))
	}
	return v
}

// counted reads an integer length and, unless it is zero, a value.
func (d *decoder) counted() []byte {
	if d.uint() == 0 {
		return nil
	}
	return d.value()
}

// encoder builds a reply.
type encoder struct{ buf []byte }

func (e *encoder) bytes(b ...byte) { e.buf = append(e.buf, b...) }

// zeros writes n fields that are zero: a zero byte, integer and empty value look alike.
func (e *encoder) zeros(n int) { e.buf = append(e.buf, make([]byte, n)...) }

func (e *encoder) int(values ...int) {
	for _, v := range values {
		var sign byte
		if v < 0 {
			v, sign = -v, 0x80
		}
		n := (bits.Len(uint(v)) + 7) / 8
		e.buf = append(e.buf, byte(n)|sign)
		for n--; n >= 0; n-- {
			e.buf = append(e.buf, byte(v>>(8*n)))
		}
	}
}

func (e *encoder) value(v []byte) {
	if len(v) <= maxShortValue {
		e.buf = append(append(e.buf, byte(len(v))), v...)
		return
	}
	e.bytes(chunked)
	for chunk := range slices.Chunk(v, chunkSize) {
		e.int(len(chunk))
		e.bytes(chunk...)
	}
	e.int(0)
}

func (e *encoder) counted(s string) {
	e.int(len(s))
	if s != "" {
		e.value([]byte(s))
	}
}

func (e *encoder) pair(key, value string, flags int) {
	e.counted(key)
	e.counted(value)
	e.int(flags)
}
