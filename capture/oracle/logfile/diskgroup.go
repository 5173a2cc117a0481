package logfile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"redoline/capture/oracle/connect"
)

const (
	// maxRaw is the most bytes in a PL/SQL RAW, and so in one READ.
	maxRaw = 32767
	// readsPerCall makes a round trip carry about 1 MB.
	readsPerCall = 32
)

// asmMissing are the errors for a file, or an entry of a folder, that is not there.
var asmMissing = []int{15012, 15173}

// attributes are what ASM knows of a file.
type attributes struct {
	kind int64
	// blocks does not count block 0.
	blocks, blockSize int64
}

func (a attributes) readBytes() int { return int(maxRaw / a.blockSize * a.blockSize) }

func readAttributes(ctx context.Context, s session, path string) (a attributes, err error) {
	err = s.Exec(ctx, "BEGIN DBMS_DISKGROUP.GETFILEATTR(:1, :2, :3, :4); END;",
		connect.Text(path), connect.OutInt(&a.kind), connect.OutInt(&a.blocks), connect.OutInt(&a.blockSize))
	if _, known := blockKinds[a.blockSize]; err == nil && (!known || a.blocks < 1) {
		err = fmt.Errorf("it is no redo log: it has %d blocks of %d bytes", a.blocks, a.blockSize)
	}
	return a, err
}

// handle is a file as one session has it open.
type handle struct {
	session session
	id      int64
}

func openHandle(ctx context.Context, s session, path string, a attributes) (*handle, error) {
	h := &handle{session: s}
	var physicalBlockSize int64
	return h, s.Exec(ctx, "BEGIN DBMS_DISKGROUP.OPEN(:1, 'r', :2, :3, :4, :5, :6); END;",
		connect.Text(path), connect.Int(a.kind), connect.Int(a.blockSize),
		connect.OutInt(&h.id), connect.OutInt(&physicalBlockSize), connect.InOutInt(&a.blocks))
}

// read fills p, which is whole blocks, in one round trip.
func (h *handle) read(ctx context.Context, p []byte, block int64, a attributes) error {
	parts := slices.Collect(slices.Chunk(p, a.readBytes()))
	sizes, data := make([]int64, len(parts)), make([][]byte, len(parts))
	var calls strings.Builder
	var args []connect.Arg
	for i, part := range parts {
		n := len(args)
		fmt.Fprintf(&calls, "DBMS_DISKGROUP.READ(:%d, :%d, :%d, :%d); ", n+1, n+2, n+3, n+4)
		sizes[i] = int64(len(part))
		args = append(args, connect.Int(h.id), connect.Int(block), connect.InOutInt(&sizes[i]), connect.OutBytes(&data[i], maxRaw))
		block += sizes[i] / a.blockSize
	}
	if err := h.session.Exec(ctx, "BEGIN "+calls.String()+"END;", args...); err != nil {
		return err
	}
	for i, part := range parts {
		if len(data[i]) != len(part) {
			return fmt.Errorf("ASM gave %d bytes where %d were asked for", len(data[i]), len(part))
		}
		copy(part, data[i])
	}
	return nil
}

func (h *handle) close(ctx context.Context) error {
	return h.session.Exec(ctx, "BEGIN DBMS_DISKGROUP.CLOSE(:1); END;", connect.Int(h.id))
}
