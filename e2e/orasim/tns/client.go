package tns

import (
	"context"
	"errors"
	"io"
)

// Message codes.
const (
	msgProtocol   = 1
	msgDataTypes  = 2
	msgCall       = 3
	msgEnd        = 4
	msgRowHeader  = 6
	msgRow        = 7
	msgParameters = 8
	msgStatus     = 9
	msgDirections = 11
	msgLobData    = 14
	msgDescribe   = 16
	msgPiggyback  = 17
	msgRepeats    = 21
)

// Function codes.
const (
	fnReexecute      = 0x04
	fnFetch          = 0x05
	fnLogoff         = 0x09
	fnCommit         = 0x0e
	fnRollback       = 0x0f
	fnVersion        = 0x3b
	fnReexecuteQuery = 0x4e
	fnExecute        = 0x5e
	fnLob            = 0x60
	fnCloseCursors   = 0x69
	fnAuthenticate   = 0x73
	fnChallenge      = 0x76
	fnPing           = 0x93
)

// client is the state of one connection.
type client struct {
	server *Server
	link   *link
	in     decoder
	out    encoder

	logon     Logon
	challenge *challenge
	session   Session

	cursors    map[int]*cursor
	lastCursor int
	files      map[fileName]File
}

func (c *client) serve(ctx context.Context) error {
	if accepted, err := c.answerConnect(); !accepted {
		return err
	}
	go c.link.listen(ctx)
	defer c.close()
	c.in.more = c.link.receive
	for c.in.err == nil {
		c.dispatch()
		c.flush()
	}
	return c.in.err
}

func (c *client) close() {
	for _, cur := range c.cursors {
		cur.closeRows()
	}
	for _, file := range c.files {
		file.Close()
	}
	if c.session != nil {
		c.session.Close()
	}
}

func (c *client) dispatch() {
	switch msg := c.in.byte(); msg {
	case msgNegotiation:
		c.negotiate()
	case msgProtocol:
		c.protocol()
	case msgDataTypes:
		c.dataTypes()
	case msgCall, msgPiggyback:
		fn := c.in.byte()
		c.in.skip("b") // sequence number
		c.call(fn)
	default:
		c.in.abort("message %d", msg)
	}
}

func (c *client) call(fn byte) {
	if loggingOn := fn == fnChallenge || fn == fnAuthenticate; loggingOn != (c.session == nil) {
		c.in.abort("function %#x at this stage", fn)
		return
	}
	switch fn {
	case fnChallenge:
		c.sendChallenge()
	case fnAuthenticate:
		c.authenticate()
	case fnVersion:
		c.version()
	case fnExecute:
		c.execute()
	case fnReexecute, fnReexecuteQuery:
		c.reexecute(fn == fnReexecuteQuery)
	case fnFetch:
		if cur, count := c.cursor(c.in.uint()), c.in.uint(); cur != nil {
			c.fetch(cur, count)
		}
	case fnLob:
		c.lob()
	case fnCloseCursors:
		c.closeCursors()
	case fnCommit:
		c.status(c.session.Commit(c.link.call))
	case fnRollback:
		c.status(c.session.Rollback(c.link.call))
	case fnPing, fnLogoff:
		c.status(nil)
	default:
		c.in.abort("function %#x", fn)
	}
}

func (c *client) flush() {
	if c.in.err == nil && len(c.out.buf) > 0 {
		c.in.fail(c.link.send(c.out.buf))
	}
	c.out.buf = c.out.buf[:0]
}

// status closes a call that has no cursor.
func (c *client) status(err error) {
	if err != nil {
		c.fail(0, err)
		return
	}
	c.out.bytes(msgStatus, 0, 0)
}

// end closes a call. It carries the cursor, even on success.
func (c *client) end(cursor, rows int, e *Error) {
	code := 0
	if e != nil {
		code = e.Code
	}
	c.out.bytes(msgEnd)
	c.out.int(0, 0, rows, code, 0, 0, cursor)
	c.out.zeros(21)
	c.out.int(code, rows)
	if e != nil {
		c.out.value([]byte(e.Error() + "\n"))
	}
}

// fail closes a call with an error. The client drops what the call has sent so far.
func (c *client) fail(cursor int, err error) {
	if errors.Is(err, ErrHangUp) {
		c.in.fail(io.EOF)
	}
	if c.in.err != nil {
		return
	}
	if c.link.call.Err() != nil {
		err = &Error{1013, "user requested cancel of current operation"}
	}
	c.out.buf = c.out.buf[:0]
	c.in.fail(c.link.reset())
	c.end(cursor, 0, asError(err))
}
