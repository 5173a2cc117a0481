package tns

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"slices"
)

var errBadSeal = errors.New("a packet's padding or checksum is wrong")

// seal protects the content of data packets: a checksum is added, the whole is
// encrypted, and two bytes follow. The zero seal does nothing.
type seal struct {
	block cipher.Block // nil without encryption
	sums  *checksums   // nil without integrity
}

func newSeal(key, iv []byte, encrypt, checksum bool) (s seal) {
	if encrypt {
		s.block = must(aes.NewCipher(key[:32]))
	}
	if checksum {
		first := slices.Concat(key[:5], []byte{0xff}, make([]byte, 10))
		s.sums = &checksums{keys: cipher.NewCBCEncrypter(must(aes.NewCipher(first)), iv[:aes.BlockSize])}
		s.rekey()
	}
	return s
}

func (s seal) wrap(content []byte) []byte {
	if s == (seal{}) {
		return content
	}
	b := slices.Clone(content)
	if s.sums != nil {
		b = append(b, s.sums.sent.sum(content)...)
	}
	if s.block != nil {
		pad := -len(b) & (aes.BlockSize - 1)
		b = append(b, make([]byte, pad)...)
		cipher.NewCBCEncrypter(s.block, zeroIV[:]).CryptBlocks(b, b)
		b = append(b, byte(pad+1))
	}
	return append(b, 0)
}

func (s seal) unwrap(b []byte) ([]byte, error) {
	if s == (seal{}) || len(b) == 0 {
		return b, nil
	}
	b = b[:len(b)-1]
	if s.block != nil {
		n := len(b) - 1
		if n <= 0 || n%aes.BlockSize != 0 || b[n] < 1 || b[n] > aes.BlockSize {
			return nil, errBadSeal
		}
		cipher.NewCBCDecrypter(s.block, zeroIV[:]).CryptBlocks(b[:n], b[:n])
		b = b[:len(b)-int(b[n])]
	}
	if s.sums != nil {
		n := len(b) - sha256.Size
		if n < 0 || !bytes.Equal(s.sums.received.sum(b[:n]), b[n:]) {
			return nil, errBadSeal
		}
		b = b[:n]
	}
	return b, nil
}

// rekey starts the checksums anew, as both sides do at each reset.
func (s seal) rekey() {
	c := s.sums
	if c == nil {
		return
	}
	c.keys.CryptBlocks(c.state[:], c.state[:])
	key, iv := slices.Clone(c.state[:aes.BlockSize]), c.state[aes.BlockSize:]
	c.keys = cipher.NewCBCEncrypter(must(aes.NewCipher(key)), iv)
	key[5] = 90
	c.received.mode = cipher.NewCBCEncrypter(must(aes.NewCipher(key)), iv)
	key[5] = 180
	c.sent.mode = cipher.NewCBCEncrypter(must(aes.NewCipher(key)), iv)
}

type checksums struct {
	keys           cipher.BlockMode
	state          [2 * aes.BlockSize]byte
	sent, received salter
}

// salter gives each packet of one direction a salt of its own.
type salter struct {
	mode cipher.BlockMode
	salt [sha256.Size]byte
}

func (s *salter) sum(content []byte) []byte {
	s.mode.CryptBlocks(s.salt[:], s.salt[:])
	sum := sha256.Sum256(slices.Concat(content, s.salt[:]))
	return sum[:]
}
