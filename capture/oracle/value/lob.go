package value

import "encoding/binary"

// With MAX_STRING_SIZE=EXTENDED, a column that may hold more bytes than the
// inline limits is stored as a LOB, however short its values are.
const (
	maxInlineText = 4000
	maxInlineRaw  = 2000
	maxExtended   = 32767
)

// Locator stands in a stored row for a LOB whose content travels apart. Every
// column that can be stored as a LOB refuses it, so it cannot pass for a value.
const Locator = "\x00\x54\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"

var errLOB = unsupported("it is stored as a LOB")

func refuseLOB(dst, _ []byte) ([]byte, error) { return dst, errLOB }

// refusingLocators guards a column whose declaration does not tell whether it is
// extended, such as VARCHAR2(4000 CHAR). A locator could pass for text.
func refusingLocators(decode decoder) decoder {
	return func(dst, stored []byte) ([]byte, error) {
		if isLocator(stored) {
			return dst, errLOB
		}
		return decode(dst, stored)
	}
}

// isLocator knows a LOB locator by its start: a be16 length below 256, then a
// be16 version, 1 or 2. As text, those would be control characters.
func isLocator(stored []byte) bool {
	const headerSize = 20
	if len(stored) < headerSize || stored[0] != 0 {
		return false
	}
	version := binary.BigEndian.Uint16(stored[2:])
	return version == 1 || version == 2
}
