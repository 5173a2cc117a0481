package topics

import (
	"context"
	"log/slog"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestOnlyABrokersOwnFailureIsAnOutage(t *testing.T) {
	for cause, outage := range map[error]bool{context.Canceled: false, kgo.ErrClientClosed: false, syscall.ECONNREFUSED: true} {
		var said strings.Builder
		hook := outageLog{log: slog.New(slog.NewTextHandler(&said, nil))}
		if hook.OnBrokerConnect(kgo.BrokerMetadata{}, 0, nil, cause); (said.Len() > 0) != outage {
			t.Errorf("after %q it said %q", cause, said.String())
		}
	}
}
