package tns

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
)

// Packet types.
const (
	packetConnect  = 1
	packetAccept   = 2
	packetRefuse   = 4
	packetRedirect = 5
	packetData     = 6
	packetMarker   = 12
)

// Marker kinds.
const (
	markerBreak     = 1
	markerReset     = 2
	markerInterrupt = 3
)

const (
	headerSize = 8
	// sdu is the largest packet that either side sends.
	sdu = 32768
	// maxData leaves room in a packet for its header, checksum and padding.
	maxData     = sdu - 128
	flagGoodbye = 0x40
)

type packet struct {
	kind byte
	body []byte // what follows the header: at least two bytes
	// call ends when the client interrupts the call that this packet is part of.
	call context.Context
}

func (p packet) isMarker(kind byte) bool {
	return p.kind == packetMarker && p.body[len(p.body)-1] == kind
}

// link carries a connection's packets. Any failure of the socket is io.EOF.
type link struct {
	r *bufio.Reader
	w io.Writer
	// accepted tells that lengths take four bytes, not two.
	accepted bool
	packets  chan packet
	// call is that of the last data packet received.
	call    context.Context
	seal    seal
	pending []byte
}

func newLink(stream io.ReadWriter) *link {
	return &link{r: bufio.NewReader(stream), w: stream, packets: make(chan packet)}
}

func (l *link) read() (packet, error) {
	var head [headerSize]byte
	if _, err := io.ReadFull(l.r, head[:]); err != nil {
		return packet{}, io.EOF
	}
	n := uint32(binary.BigEndian.Uint16(head[:]))
	if l.accepted {
		n = binary.BigEndian.Uint32(head[:])
	}
	if n < headerSize+2 || n > 2*sdu {
		return packet{}, fmt.Errorf("packet of %d bytes", n)
	}
	p := packet{kind: head[4], body: make([]byte, n-headerSize)}
	if _, err := io.ReadFull(l.r, p.body); err != nil {
		return packet{}, io.EOF
	}
	return p, nil
}

// listen reads ahead, so that an interrupt or a hang-up is seen while a call runs.
func (l *link) listen(ctx context.Context) {
	defer close(l.packets)
	for l.listenUntilInterrupt(ctx) {
	}
}

func (l *link) listenUntilInterrupt(ctx context.Context) (interrupted bool) {
	call, cancel := context.WithCancel(ctx)
	defer cancel()
	for {
		p, err := l.read()
		if err != nil || p.kind == packetData && p.body[1]&flagGoodbye != 0 {
			return false
		}
		if p.isMarker(markerInterrupt) {
			return true
		}
		p.call = call
		select {
		case l.packets <- p:
		case <-ctx.Done():
			return false
		}
	}
}

// receive returns the content of the next data packet.
func (l *link) receive() ([]byte, error) {
	for p := range l.packets {
		if p.kind == packetData {
			l.call = p.call
			return l.seal.unwrap(p.body[2:])
		}
	}
	return nil, io.EOF
}

// queue adds a packet to those that flush writes.
func (l *link) queue(kind byte, parts ...[]byte) {
	start := len(l.pending)
	l.pending = append(l.pending, 0, 0, 0, 0, kind, 0, 0, 0)
	for _, part := range parts {
		l.pending = append(l.pending, part...)
	}
	if p := l.pending[start:]; l.accepted {
		binary.BigEndian.PutUint32(p, uint32(len(p)))
	} else {
		binary.BigEndian.PutUint16(p, uint16(len(p)))
	}
}

func (l *link) flush() error {
	_, err := l.w.Write(l.pending)
	l.pending = l.pending[:0]
	if err != nil {
		return io.EOF
	}
	return nil
}

// send writes messages in as many data packets as they need.
func (l *link) send(messages []byte) error {
	for part := range slices.Chunk(messages, maxData) {
		l.queue(packetData, []byte{0, 0}, l.seal.wrap(part))
	}
	return l.flush()
}

// reset is the exchange of markers that comes before an error.
func (l *link) reset() error {
	l.queue(packetMarker, []byte{1, 0, markerBreak})
	l.queue(packetMarker, []byte{1, 0, markerReset})
	if err := l.flush(); err != nil {
		return err
	}
	for p := range l.packets {
		if p.isMarker(markerReset) {
			l.seal.rekey()
			return nil
		}
	}
	return io.EOF
}
