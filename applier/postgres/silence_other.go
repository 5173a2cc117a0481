//go:build !linux

package postgres

import "syscall"

// limitSilence is nil where only keepalives can find a dead peer.
var limitSilence func(network, address string, raw syscall.RawConn) error
