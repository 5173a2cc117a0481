package tns

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	verifier12c    = 18453
	verifierRounds = 4096
	comboRounds    = 3

	modeSysDBA = 0x20
	modeSysASM = 0x400000
)

// challenge is what the server keeps between the two calls of O5LOGON.
type challenge struct {
	password                          string
	refusal                           error
	passwordKey, serverKey, comboSalt []byte
}

// proof is the client's half of O5LOGON, in hex.
type proof struct{ sessionKey, password string }

// logonCall reads either call of a logon; they have one layout.
func (c *client) logonCall() (p proof) {
	c.in.skip("bi")
	switch mode := c.in.uint(); {
	case mode&modeSysASM != 0:
		c.logon.Privilege = SysASM
	case mode&modeSysDBA != 0:
		c.logon.Privilege = SysDBA
	}
	c.in.skip("b")
	pairs := c.in.count()
	c.in.skip("bb")
	user := string(c.in.value())
	if c.logon.User = strings.Trim(user, `"`); c.logon.User == user {
		c.logon.User = strings.ToUpper(user)
	}
	for ; pairs > 0 && c.in.err == nil; pairs-- {
		switch key, value := string(c.in.counted()), string(c.in.counted()); key {
		case "AUTH_SESSKEY":
			p.sessionKey = value
		case "AUTH_PASSWORD":
			p.password = value
		}
		c.in.skip("i")
	}
	return p
}

// sendChallenge answers even a user who will be refused, as Oracle does.
func (c *client) sendChallenge() {
	if c.logonCall(); c.in.err != nil {
		return
	}
	ch := &challenge{serverKey: random(32), comboSalt: random(16)}
	ch.password, ch.refusal = c.server.Handler.Password(c.logon)
	salt := random(16)
	speedy := derive(ch.password, slices.Concat(salt, []byte("AUTH_PBKDF2_SPEEDY_KEY")), verifierRounds, 64)
	sum := sha512.Sum512(slices.Concat(speedy, salt))
	ch.passwordKey = sum[:32]
	c.challenge = ch

	c.out.bytes(msgParameters)
	c.out.int(5)
	c.out.pair("AUTH_SESSKEY", encryptToHex(ch.passwordKey, ch.serverKey), 0)
	c.out.pair("AUTH_VFR_DATA", fmt.Sprintf("%X", salt), verifier12c)
	c.out.pair("AUTH_PBKDF2_CSK_SALT", fmt.Sprintf("%X", ch.comboSalt), 0)
	c.out.pair("AUTH_PBKDF2_VGEN_COUNT", strconv.Itoa(verifierRounds), 0)
	c.out.pair("AUTH_PBKDF2_SDER_COUNT", strconv.Itoa(comboRounds), 0)
	c.end(0, 0, nil)
}

func (c *client) authenticate() {
	challenged := c.logon
	p := c.logonCall()
	c.logon = challenged
	if c.in.err != nil {
		return
	}
	err := c.challenge.verify(p)
	var session Session
	if err == nil {
		session, err = c.server.Handler.Open(c.logon)
	}
	if err != nil {
		c.fail(0, err)
		return
	}
	c.session = session
	c.out.bytes(msgParameters)
	c.out.int(2)
	c.out.pair("AUTH_SESSION_ID", "1", 0)
	c.out.pair("AUTH_SERIAL_NUM", "1", 0)
	c.end(0, 0, nil)
}

// verify recovers the password from a proof, and compares it.
func (ch *challenge) verify(p proof) error {
	if ch == nil {
		return ErrDenied
	}
	if ch.refusal != nil {
		return ch.refusal
	}
	clientKey := decryptHex(ch.passwordKey, p.sessionKey)
	combo := derive(fmt.Sprintf("%X%X", clientKey, ch.serverKey), ch.comboSalt, comboRounds, 32)
	plain := decryptHex(combo, p.password) // 16 random bytes, the password, padding
	pad := aes.BlockSize - len(ch.password)%aes.BlockSize
	want := append([]byte(ch.password), bytes.Repeat([]byte{byte(pad)}, pad)...)
	if len(plain) <= 16 || !bytes.Equal(plain[16:], want) {
		return ErrDenied
	}
	return nil
}

func random(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

func derive(secret string, salt []byte, rounds, size int) []byte {
	return must(pbkdf2.Key(sha512.New, secret, salt, rounds, size))
}

var zeroIV [aes.BlockSize]byte

func encryptToHex(key, plain []byte) string {
	out := make([]byte, len(plain))
	cipher.NewCBCEncrypter(must(aes.NewCipher(key)), zeroIV[:]).CryptBlocks(out, plain)
	return fmt.Sprintf("%X", out)
}

// decryptHex returns nil unless text is whole blocks.
func decryptHex(key []byte, text string) []byte {
	b, err := hex.DecodeString(text)
	if err != nil || len(b)%aes.BlockSize != 0 {
		return nil
	}
	cipher.NewCBCDecrypter(must(aes.NewCipher(key)), zeroIV[:]).CryptBlocks(b, b)
	return b
}

// must is for calls that fail only on a wrong key size, which is fixed here.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
