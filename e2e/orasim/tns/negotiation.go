package tns

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"io"
	"math/big"
	"sync"
)

// Level is the server's stand on native encryption and integrity, as in sqlnet.ora.
type Level int

// The levels. The algorithms are AES-256 and SHA-256.
const (
	// NoNegotiation tells clients not to ask.
	NoNegotiation Level = iota
	Rejected
	Accepted
	Required
)

const (
	// msgNegotiation is the first byte of negotiationMagic.
	msgNegotiation   = 0xde
	negotiationMagic = 0xdeadbeef
	serviceVersion   = 0x0b200200

	serviceAuthentication = 1
	serviceEncryption     = 2
	serviceIntegrity      = 3
	serviceSupervisor     = 4

	algorithmAES256 = 17
	algorithmSHA256 = 5

	codeIncompatible = 12660
	// groupBits is the size of the Diffie-Hellman group. It protects only tests.
	groupBits = 512
)

// The kinds of a service's fields.
const (
	fieldBytes   = 1
	fieldUint8   = 2
	fieldUint16  = 3
	fieldRelease = 5
	fieldStatus  = 6
)

var groupPrime = sync.OnceValue(func() *big.Int { return must(rand.Prime(rand.Reader, groupBits)) })

type serviceField struct {
	kind  uint16
	value []byte
}

type service struct {
	id     uint16
	code   uint32
	fields []serviceField
}

func newService(id uint16, fields ...serviceField) service {
	version := serviceField{fieldRelease, binary.BigEndian.AppendUint32(nil, serviceVersion)}
	return service{id: id, fields: append([]serviceField{version}, fields...)}
}

// offer holds the last string of bytes that a client sent for each service: its
// algorithms, best first and with 0 for none, or its public key.
type offer [serviceSupervisor + 1][]byte

// readOffer reads a message of the negotiation, after its first byte.
func (c *client) readOffer() (o offer) {
	word := func() int { return int(binary.BigEndian.Uint16(c.in.bytes(2))) }
	c.in.bytes(3 + 2 + 4) // magic, length, version
	services := word()
	c.in.skip("b")
	for ; services > 0 && c.in.err == nil; services-- {
		id, fields := word(), word()
		c.in.bytes(4)
		for ; fields > 0 && c.in.err == nil; fields-- {
			size, kind := word(), word()
			if value := c.in.bytes(size); kind == fieldBytes && id < len(o) {
				o[id] = value
			}
		}
	}
	return o
}

func (c *client) sendServices(services ...service) {
	be := binary.BigEndian
	b := be.AppendUint32(be.AppendUint16(be.AppendUint32(nil, negotiationMagic), 0), serviceVersion)
	b = append(be.AppendUint16(b, uint16(len(services))), 0)
	for _, s := range services {
		b = be.AppendUint32(be.AppendUint16(be.AppendUint16(b, s.id), uint16(len(s.fields))), s.code)
		for _, f := range s.fields {
			b = append(be.AppendUint16(be.AppendUint16(b, uint16(len(f.value))), f.kind), f.value...)
		}
	}
	be.PutUint16(b[4:], uint16(len(b)))
	c.out.bytes(b...)
	c.flush()
}

// choose returns the algorithm, 0 for none, or false if the two sides cannot agree.
func (l Level) choose(offered []byte, algorithm byte) (byte, bool) {
	can, canDoWithout := bytes.IndexByte(offered, algorithm) >= 0, bytes.IndexByte(offered, 0) >= 0
	if can && (l == Required || l == Accepted && offered[0] != 0) {
		return algorithm, true
	}
	return 0, canDoWithout && l != Required
}

// negotiate agrees on encryption and integrity, and turns them on.
func (c *client) negotiate() {
	o := c.readOffer()
	encryption, encryptionOK := c.server.Encryption.choose(o[serviceEncryption], algorithmAES256)
	integrity, integrityOK := c.server.Encryption.choose(o[serviceIntegrity], algorithmSHA256)
	if !encryptionOK || !integrityOK {
		c.sendServices(service{id: serviceEncryption, code: codeIncompatible})
		c.in.fail(io.EOF)
		return
	}
	services := []service{
		newService(serviceSupervisor, serviceField{fieldStatus, []byte{0, 31}},
			serviceField{fieldBytes, []byte{0xde, 0xad, 0xbe, 0xef, 0, fieldUint16, 0, 0, 0, 0}}), // an empty list
		newService(serviceAuthentication, serviceField{fieldStatus, []byte{0xfb, 0xff}}), // by password
		newService(serviceEncryption, serviceField{fieldUint8, []byte{encryption}}),
		newService(serviceIntegrity, serviceField{fieldUint8, []byte{integrity}}),
	}
	if encryption == 0 && integrity == 0 {
		c.sendServices(services...)
		return
	}
	prime, private, iv := groupPrime(), new(big.Int).SetBytes(random(groupBits/8)), random(20)
	power := func(base *big.Int) []byte {
		return new(big.Int).Exp(base, private, prime).FillBytes(make([]byte, groupBits/8))
	}
	size := serviceField{fieldUint16, binary.BigEndian.AppendUint16(nil, groupBits)}
	services[3].fields = append(services[3].fields, size, size, serviceField{fieldBytes, []byte{2}}, serviceField{fieldBytes, prime.Bytes()},
		serviceField{fieldBytes, power(big.NewInt(2))}, serviceField{fieldBytes, iv})
	c.sendServices(services...)
	if c.in.byte() != msgNegotiation {
		c.in.abort("message in place of a public key")
	}
	key := power(new(big.Int).SetBytes(c.readOffer()[serviceIntegrity]))
	c.link.seal = newSeal(key, iv, encryption != 0, integrity != 0)
	c.logon.Encrypted = encryption != 0
}
