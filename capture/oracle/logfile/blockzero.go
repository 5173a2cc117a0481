package logfile

import "encoding/binary"

// blockKinds gives the type byte of a redo log's blocks, by their size.
var blockKinds = map[int64]byte{512: 0x22, 1024: 0x22, 4096: 0x82}

// blockZero makes the file header that a copy of the log would have. The one in
// ASM is not the same, and fails its checksum. Block 1 gives the byte order,
// since it holds its own number.
func blockZero(a attributes, blockOne []byte) []byte {
	var order binary.ByteOrder = binary.LittleEndian
	if binary.BigEndian.Uint32(blockOne[4:]) == 1 {
		order = binary.BigEndian
	}
	b := make([]byte, a.blockSize)
	b[1] = blockKinds[a.blockSize]
	order.PutUint32(b[4:], 0xffc00000)
	order.PutUint32(b[20:], uint32(a.blockSize))
	order.PutUint32(b[24:], uint32(a.blocks))
	order.PutUint32(b[28:], 0x7a7b7c7d)
	var checksum [2]byte
	for i, v := range b {
		checksum[i%2] ^= v
	}
	copy(b[16:], checksum[:])
	return b
}
