package postgres

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"math"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// After silence, a connection is taken for dead.
	silence = 2 * time.Minute
	// gatherFor is long enough for TCP to hold the sender back, which then joins
	// its messages into full packets.
	gatherFor = 20 * time.Millisecond
	// A message that is no more than fresh older than the quickest was has little queued behind it.
	fresh = 5 * time.Millisecond
	creep = time.Microsecond
	// With floodBytes between two pauses, a long one could fill the socket's buffers.
	floodBytes = 1 << 20
	// A server whose round trip is under near can send far more than it decodes through a window of nearBytes.
	near      = time.Millisecond
	nearBytes = 64 << 10
)

// inlet reads the socket.
type inlet struct {
	io.Reader
	buffered *bufio.Reader
	conn     net.Conn
	// behind is set while the server is sending a backlog, and sent is its time of the last message.
	behind bool
	sent   time.Time
	// quickest is the least age of any message, which is mostly how the clocks differ.
	// It rises by creep with each read, as they drift.
	quickest time.Duration
	// gathered counts the bytes since the last pause.
	gathered int
}

func newInlet() *inlet { return &inlet{quickest: math.MaxInt64} }

// narrow keeps the window to a server that is near from growing, so that each pause
// holds the sender back at once.
func narrow(ctx context.Context, sender *pgconn.PgConn) error {
	conn := sender.Conn()
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	socket, ok := conn.(*net.TCPConn)
	for tries := 0; ok && tries < 3; tries++ {
		began := time.Now()
		if err := sender.Ping(ctx); err != nil {
			return err
		} else if time.Since(began) < near {
			return socket.SetReadBuffer(nearBytes)
		}
	}
	return nil
}

// pause returns how long to let a backlog gather. The server sends each message by
// itself, and a packet for each would cost it more than all its decoding does.
// There is no pause until what has gathered is read, however far away the server is.
func (in *inlet) pause(now time.Time) (pause time.Duration) {
	age := now.Sub(in.sent)
	if in.quickest = min(in.quickest, age-creep) + creep; !in.behind || age-in.quickest > fresh {
		return 0
	}
	if pause = gatherFor; in.gathered >= floodBytes {
		pause = time.Millisecond
	}
	in.gathered = 0
	return pause
}

func (in *inlet) Read(b []byte) (int, error) {
	time.Sleep(in.pause(time.Now()))
	if in.conn != nil {
		_ = in.conn.SetReadDeadline(time.Now().Add(silence)) // If it is closed, the read says so.
	}
	n, err := in.Reader.Read(b)
	in.gathered += n
	return n, err
}
