//go:build !linux && !js

package main

import (
	"net"
	"net/http"
	"syscall"
)

// These save CPU only on Linux.

func relaxTimers() {}

func deferAccept(_, _ string, _ syscall.RawConn) error { return nil }

func withShortcut(listener net.Listener, _ *http.Server) net.Listener { return listener }
