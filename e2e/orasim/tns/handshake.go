package tns

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"regexp"
)

const (
	charsetUTF8  = 873  // AL32UTF8
	charsetUTF16 = 2000 // AL16UTF16
	fieldVersion = 11   // the highest that go-ora speaks
	// descriptorOffset is where a connect packet's body holds the descriptor.
	descriptorOffset = 62
)

var servicePattern = regexp.MustCompile(`(?i)\(\s*(?:SERVICE_NAME|SID)\s*=\s*([^()\s]*)\s*\)`)

func (srv *Server) charset() int { return cmp.Or(srv.Charset, charsetUTF8) }

// answerConnect plays the listener.
func (c *client) answerConnect() (accepted bool, err error) {
	p, err := c.link.read()
	if err != nil {
		return false, err
	}
	if p.kind != packetConnect || len(p.body) < descriptorOffset {
		return false, errors.New("not a connect packet")
	}
	descriptor := p.body[descriptorOffset:]
	if len(descriptor) == 0 { // Over 230 bytes, it follows in a data packet.
		if p, err = c.link.read(); err != nil {
			return false, err
		}
		descriptor = p.body[2:]
	}
	if match := servicePattern.FindSubmatch(descriptor); match != nil {
		c.logon.Service = string(match[1])
	}
	var redirect string
	if c.server.Route != nil {
		redirect, err = c.server.Route(c.logon.Service)
	}
	switch {
	case errors.Is(err, ErrHangUp):
		return false, nil
	case err != nil:
		c.link.queue(packetRefuse, []byte{0x22, 0}, withLength(fmt.Sprintf("(DESCRIPTION=(ERR=%d))", asError(err).Code)))
	case redirect != "":
		host, port, err := net.SplitHostPort(redirect)
		if err != nil {
			return false, err
		}
		protocol := "tcp"
		if c.server.TLS != nil {
			protocol = "tcps"
		}
		c.link.queue(packetRedirect, withLength(fmt.Sprintf("(ADDRESS=(PROTOCOL=%s)(HOST=%s)(PORT=%s))", protocol, host, port)))
	default:
		c.link.queue(packetAccept, c.acceptance())
		c.link.accepted = true
	}
	return c.link.accepted, c.link.flush()
}

func withLength(text string) []byte {
	return append(binary.BigEndian.AppendUint16(nil, uint16(len(text))), text...)
}

// acceptance is the body of an accept packet.
func (c *client) acceptance() []byte {
	b := make([]byte, 40)
	binary.BigEndian.PutUint16(b[8:], 317) // version
	binary.BigEndian.PutUint16(b[16:], 1)
	binary.BigEndian.PutUint16(b[20:], uint16(len(b)))
	b[22] = 1
	if c.server.Encryption == NoNegotiation {
		b[22] = 4
	}
	binary.BigEndian.PutUint32(b[32:], sdu)
	binary.BigEndian.PutUint32(b[36:], sdu)
	return b[headerSize:]
}

// protocol answers with the character sets and capabilities.
func (c *client) protocol() {
	c.in.skip("bb")
	for inName := true; inName; { // the driver's name
		inName = c.in.byte() != 0
	}
	compile := make([]byte, 45)
	compile[4] = 0x20 // PBKDF2 logon
	compile[7] = fieldVersion
	compile[15], compile[16] = 1, 1 // call status and sequence number in replies
	compile[27] = 1                 // two-byte entries in the type list
	compile[37] = 0x20              // big chunks
	runtime := []byte{2, 1, 0, 0, 0, 0, 4}

	charset := c.server.charset()
	c.out.bytes(msgProtocol, 6, 0)
	c.out.bytes([]byte("x86_64/Linux 2.4.xx\x00")...)
	c.out.bytes(byte(charset), byte(charset>>8), 1, 0, 0)
	c.out.bytes(0, 11)
	c.out.zeros(9)
	c.out.bytes(charsetUTF16>>8, charsetUTF16&0xff)
	c.out.value(compile)
	c.out.value(runtime)
}

// dataTypes answers with the database's time zone, UTC, and an empty type list.
func (c *client) dataTypes() {
	c.in.bytes(5) // two character sets, flags
	c.in.value()  // compile-time capabilities
	c.in.value()  // run-time capabilities
	c.in.bytes(11 + 2)
	word := func() uint16 { return binary.BigEndian.Uint16(c.in.bytes(2)) }
	for word() != 0 {
		if word() != 0 {
			c.in.bytes(4)
		}
	}
	c.out.bytes(msgDataTypes, 0x80, 0, 0, 0, 60, 60, 60, 0x80, 0, 0, 0, 0, 0)
}

func (c *client) version() {
	c.in.skip("bibbi")
	c.out.bytes(msgParameters)
	c.out.counted("Simulated server, release 19.0.0.0.0")
	c.out.int(19 << 24)
	c.status(nil) // go-ora drops this unread, so it must share the packet.
}
