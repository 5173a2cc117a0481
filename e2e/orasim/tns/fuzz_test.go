package tns

import (
	"bytes"
	"context"
	"io"
	"slices"
	"testing"
)

// echo returns each bind as a row or an output, and counts its closings.
type echo struct{ closed int }

func (*echo) Execute(_ context.Context, sql string, binds []Bind) (Result, error) {
	if len(binds) == 0 {
		return Result{}, ErrDenied
	}
	if len(sql)%2 == 0 {
		return Result{Out: map[int][]byte{0: binds[0].Value}}, nil
	}
	row := [][]byte{binds[0].Value}
	return Result{Columns: []Column{{Name: "V", Type: binds[0].Type}}, Rows: RowsOf(row, row)}, nil
}
func (*echo) Commit(context.Context) error   { return nil }
func (*echo) Rollback(context.Context) error { return nil }
func (e *echo) Close()                       { e.closed++ }

// FuzzCalls sends arbitrary messages as a client that has logged on.
func FuzzCalls(f *testing.F) {
	f.Add([]byte{msgCall, fnPing, 0, msgCall, fnCommit, 0})
	f.Add(slices.Concat([]byte{msgCall, fnExecute, 0, 1, optParse}, make([]byte, 11), []byte{1, 1}, make([]byte, 25),
		[]byte{1, 'q'}, make([]byte, 13), []byte{byte(Raw)}, make([]byte, 12), []byte{msgRow, 1, 'v'}))
	f.Add(slices.Concat([]byte{msgCall, fnLob, 0}, make([]byte, 9), []byte{1, lobRead}, make([]byte, 12)))
	f.Add(slices.Concat([]byte{msgNegotiation}, make([]byte, 10), []byte{1, 0, 0, serviceEncryption, 0, 1, 0, 0, 0, 0, 0, 1, 0, fieldBytes, algorithmAES256}))
	f.Fuzz(func(t *testing.T, messages []byte) {
		connect := &link{}
		connect.queue(packetConnect, make([]byte, descriptorOffset), []byte("(SID=X)"))
		connect.accepted = true
		connect.queue(packetData, []byte{0, 0}, messages)
		session := &echo{}
		c := &client{server: &Server{Encryption: Accepted}, session: session, cursors: map[int]*cursor{}, link: newLink(struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(connect.pending), io.Discard})}
		if err := c.serve(t.Context()); err == nil || session.closed != 1 {
			t.Errorf("ended with %v, the session closed %d times", err, session.closed)
		}
	})
}
