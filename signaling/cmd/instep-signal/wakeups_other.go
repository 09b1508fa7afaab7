//go:build !linux && !js

package main

import "syscall"

// These have something to do only on Linux.

func relaxTimers() {}

func deferAccept(_, _ string, _ syscall.RawConn) error { return nil }
