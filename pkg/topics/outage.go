package topics

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// outageLog says now and then that a broker is away. The client itself waits
// for it without a word.
type outageLog struct {
	log  *slog.Logger
	last atomic.Int64
}

var _ kgo.HookBrokerConnect = (*outageLog)(nil)

func (o *outageLog) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, kgo.ErrClientClosed) {
		return
	}
	if now, last := time.Now().Unix(), o.last.Load(); now-last >= 10 && o.last.CompareAndSwap(last, now) {
		o.log.Warn("waiting for a Kafka broker", "address", net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))), "cause", err)
	}
}
