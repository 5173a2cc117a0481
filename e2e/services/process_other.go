//go:build !linux

package services

import "syscall"

// signalOnParentDeath has no portable form: here a server outlives a parent
// that is killed before it can call Stop.
func signalOnParentDeath(*syscall.SysProcAttr, syscall.Signal) {}
