package postgres

import (
	"syscall"

	"golang.org/x/sys/unix"
)

const longestSilenceMillis = 30_000

// limitSilence ends a connection whose peer acknowledges nothing. Keepalives do
// not, while data is on its way, and the kernel would try for a quarter of an hour.
func limitSilence(network, _ string, raw syscall.RawConn) error {
	if network == "unix" {
		return nil
	}
	return raw.Control(func(fd uintptr) {
		// Without the option, a failover only takes longer to notice.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, longestSilenceMillis)
	})
}
