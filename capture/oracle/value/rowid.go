package value

import (
	"encoding/base64"
	"encoding/binary"

	"redoline/schemas"
)

const rowIDLength = 18

var (
	errRowIDLength     = malformed("ROWID", "it is not 10 bytes long")
	errUniversalRowID  = malformed("UROWID", "its kind or its length is unknown")
	errUniversalLayout = unsupported("the stored layout of a UROWID is unconfirmed, unless it is that of an index-organized table")
)

// AppendRowID appends the 18 characters of a ROWID, with no Avro length. They
// are digits in base 64: six of the data object, three of the file and six of
// the block (the top 10 and the low 22 bits of the DBA), and three of the slot.
func AppendRowID(dst []byte, dataObject, dba uint32, slot uint16) []byte {
	const digit = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	o, file, block := dataObject, dba>>22, dba&(1<<22-1)
	return append(dst,
		digit[o>>30], digit[o>>24&63], digit[o>>18&63], digit[o>>12&63], digit[o>>6&63], digit[o&63],
		digit[0], digit[file>>6], digit[file&63],
		digit[0], digit[0], digit[block>>18], digit[block>>12&63], digit[block>>6&63], digit[block&63],
		digit[slot>>12], digit[slot>>6&63], digit[slot&63])
}

// appendStoredRowID decodes a be32 data object, a be32 DBA and a be16 slot.
func appendStoredRowID(dst, stored []byte) ([]byte, error) {
	if len(stored) != 10 {
		return dst, errRowIDLength
	}
	be := binary.BigEndian
	dst = schemas.AppendLong(dst, rowIDLength)
	return AppendRowID(dst, be.Uint32(stored), be.Uint32(stored[4:]), be.Uint16(stored[8:])), nil
}

// appendUniversalRowID decodes a byte that gives the kind, and the address. The
// text of a logical one is "*" and the address in base 64, with no fields to
// mistake. Sources disagree on the order of the fields in a physical one.
func appendUniversalRowID(dst, stored []byte) ([]byte, error) {
	const physical, logical, lastKind = 1, 2, 5
	switch kind, address := stored[0], stored[1:]; {
	case kind < physical || kind > lastKind || len(address) == 0 || kind == physical && len(address) != 12:
		return dst, errUniversalRowID
	case kind != logical:
		return dst, errUniversalLayout
	default:
		dst = schemas.AppendLong(dst, int64(1+base64.RawStdEncoding.EncodedLen(len(address))))
		return base64.RawStdEncoding.AppendEncode(append(dst, '*'), address), nil
	}
}
