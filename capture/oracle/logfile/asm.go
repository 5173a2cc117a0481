package logfile

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"redoline/capture/oracle/connect"
)

// DefaultASMConnections is how many connections read one file at once.
const DefaultASMConnections = 4

// ASM reads logs in disk groups, through the ASM instance. A file starts with
// one connection, and takes more for a read of over 1 MB.
type ASM struct {
	pool        pool
	connections int
}

// NewASM returns an opener that connects, AS SYSASM, when it is first used.
// Zero connections stands for the default.
func NewASM(source *connect.Source, connections int) *ASM {
	if connections <= 0 {
		connections = DefaultASMConnections
	}
	return &ASM{pool{source: source.ForASM()}, connections}
}

// Close ends the idle sessions, and each other one when its file is closed.
func (a *ASM) Close() { a.pool.close() }

// Open implements [Opener].
func (a *ASM) Open(ctx context.Context, path string) (File, error) {
	f := &asmFile{ctx: ctx, path: path, pool: &a.pool, handles: make([]*handle, a.connections)}
	if err := f.open(); err != nil {
		f.Close()
		return nil, f.explain(err)
	}
	return f, nil
}

type asmFile struct {
	ctx        context.Context
	path       string
	pool       *pool
	attributes attributes
	blockZero  []byte

	mu sync.Mutex
	// handles has a place for each connection, and is nil once the file is closed.
	handles []*handle
}

func (f *asmFile) open() error {
	s, err := f.pool.take(f.ctx)
	if err != nil {
		return err
	}
	f.attributes, err = readAttributes(f.ctx, s, f.path)
	f.pool.put(s)
	if err != nil {
		return err
	}
	blockOne := make([]byte, f.attributes.blockSize)
	if err := f.readBlocks(blockOne, 1); err != nil {
		return err
	}
	f.blockZero = blockZero(f.attributes, blockOne)
	return nil
}

func (f *asmFile) explain(err error) error {
	if connect.HasCode(err, asmMissing...) {
		return notExist(f.path, err)
	}
	return fmt.Errorf("%s: %w", f.path, err)
}

func (f *asmFile) ReadAt(p []byte, offset int64) (n int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.handles == nil {
		return 0, fs.ErrClosed
	}
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	blockSize := f.attributes.blockSize
	if rest := max((f.attributes.blocks+1)*blockSize-offset, 0); int64(len(p)) > rest {
		p, err = p[:rest], io.EOF
	}
	if offset < blockSize {
		n = copy(p, f.blockZero[offset:])
	}
	if n == len(p) {
		return n, err
	}
	wanted, start := p[n:], offset+int64(n)
	skip, blocks := start%blockSize, wanted
	whole := (skip + int64(len(wanted)) + blockSize - 1) / blockSize * blockSize
	ragged := whole != int64(len(wanted))
	if ragged {
		blocks = make([]byte, whole)
	}
	if err := f.readBlocks(blocks, start/blockSize); err != nil {
		return n, f.explain(err)
	}
	if ragged {
		copy(wanted, blocks[skip:])
	}
	return len(p), err
}

// readBlocks shares a range among the connections. One that fails lets the
// others finish their calls, since interrupting them would end their sessions.
func (f *asmFile) readBlocks(p []byte, first int64) error {
	callBytes := readsPerCall * f.attributes.readBytes()
	parts := slices.Collect(slices.Chunk(p, callBytes))
	var taken atomic.Int64
	group, failed := errgroup.WithContext(context.Background())
	for i := range min(len(f.handles), len(parts)) {
		group.Go(func() error {
			h, err := f.handle(i)
			for err == nil && failed.Err() == nil {
				next := taken.Add(1) - 1
				if next >= int64(len(parts)) {
					break
				}
				err = h.read(f.ctx, parts[next], first+next*int64(callBytes)/f.attributes.blockSize, f.attributes)
			}
			return err
		})
	}
	return group.Wait()
}

func (f *asmFile) handle(i int) (*handle, error) {
	if f.handles[i] != nil {
		return f.handles[i], nil
	}
	s, err := f.pool.take(f.ctx)
	if err != nil {
		return nil, err
	}
	h, err := openHandle(f.ctx, s, f.path, f.attributes)
	if err != nil {
		f.pool.put(s)
		return nil, err
	}
	f.handles[i] = h
	return h, nil
}

func (f *asmFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var closing sync.WaitGroup
	for _, h := range f.handles {
		if h != nil {
			closing.Go(func() { f.pool.release(f.ctx, h.session, h.close) })
		}
	}
	closing.Wait()
	f.handles = nil
	return nil
}
