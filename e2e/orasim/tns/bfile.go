package tns

import (
	"encoding/binary"
	"errors"
	"io"
)

// Operations of a LOB call.
const (
	lobLength  = 0x001
	lobRead    = 0x002
	fileOpen   = 0x100
	fileClose  = 0x200
	fileExists = 0x800
)

// maxOpenFiles is the default of Oracle's SESSION_MAX_OPEN_FILES.
const maxOpenFiles = 10

type fileName struct{ directory, name string }

// lob serves the LOB call, for BFILEs only.
func (c *client) lob() {
	c.in.skip("b")
	size := c.in.count()
	c.in.skip("biiibb")
	wantsFlag := c.in.byte() == 1
	op := c.in.uint()
	if op != lobLength && op != lobRead && op != fileOpen && op != fileClose && op != fileExists {
		c.in.abort("LOB operation %#x", op)
	}
	c.in.skip("bi")
	offset := c.in.uint()
	c.in.skip("i")
	hasAmount := c.in.byte() == 1
	c.in.bytes(6)
	locator := c.in.bytes(size)
	amount := 0
	if hasAmount {
		amount = c.in.uint()
	}
	if c.in.err != nil {
		return
	}
	amount, err := c.fileOperation(op, parseLocator(locator), int64(max(offset-1, 0)), amount)
	if err != nil {
		c.fail(0, err)
		return
	}
	c.out.bytes(msgParameters)
	c.out.bytes(locator...)
	if hasAmount {
		c.out.int(amount)
	}
	if wantsFlag {
		c.out.int(1)
	}
	c.end(0, 0, nil)
}

// fileOperation returns the amount to reply with.
func (c *client) fileOperation(op int, name fileName, offset int64, amount int) (int, error) {
	file := c.files[name]
	switch {
	case op == fileOpen && file == nil:
		return amount, c.openFile(name)
	case file == nil:
		return 0, &Error{22289, "cannot perform operation on an unopened file or LOB"}
	case op == fileClose:
		delete(c.files, name)
		return 0, file.Close()
	case op == fileOpen || op == fileExists:
		return amount, nil
	}
	size, err := file.Size()
	if err != nil || op == lobLength {
		return int(size), err
	}
	if rest := int(max(size-offset, 0)); amount == 0 || amount > rest {
		amount = rest
	}
	data := make([]byte, amount)
	n, err := file.ReadAt(data, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	c.out.bytes(msgLobData)
	c.out.value(data[:n])
	return n, nil
}

func (c *client) openFile(name fileName) error {
	files, ok := c.session.(Files)
	if !ok {
		return &Error{22285, "non-existent directory or file for FILEOPEN operation"}
	}
	if len(c.files) == maxOpenFiles {
		return &Error{22290, "operation would exceed the maximum number of opened files or LOBs"}
	}
	file, err := files.OpenFile(c.link.call, name.directory, name.name)
	if err == nil {
		c.files[name] = file
	}
	return err
}

// parseLocator returns no name for a malformed locator.
func parseLocator(locator []byte) fileName {
	b := locator[min(16, len(locator)):]
	var parts [2]string
	for i := range parts {
		if len(b) < 2 {
			return fileName{}
		}
		end := 2 + int(binary.BigEndian.Uint16(b))
		if len(b) < end {
			return fileName{}
		}
		parts[i], b = string(b[2:end]), b[end:]
	}
	return fileName{parts[0], parts[1]}
}
