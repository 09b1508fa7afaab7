//go:build !linux && !js

package server

import "net"

// direct is a shortcut that only Linux takes.
type direct struct{ net.Conn }

func newDirect(net.Conn) *direct { return nil }

func (*direct) writeNow([]byte) int { return 0 }
