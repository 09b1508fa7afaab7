//go:build !js

package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/instep-netcode/instep/signaling"
)

// measureRelay plays the worst case for the WebSocket relay, a 16-player match
// with no direct link, and returns the server's CPU for each datagram.
func measureRelay(ctx context.Context, server *signalProcess) (micros float64, err error) {
	const players, frames, size = 16, 180, 24
	var clients []*signaling.Client
	var received atomic.Int64
	for range players {
		client, err := signaling.Dial(ctx, "ws://"+server.address+"/relay?create", signaling.Options{})
		if err != nil {
			return 0, err
		}
		defer client.Close()
		clients = append(clients, client)
		go func() {
			for range client.Datagrams() {
				received.Add(1)
			}
		}()
	}
	before, ticker := server.usage(), time.NewTicker(time.Second/60)
	defer ticker.Stop()
	for range frames {
		<-ticker.C
		for _, from := range clients {
			for _, to := range clients {
				if from != to {
					_ = from.Relay(to.ID(), make([]byte, size)) // fails only if too large
				}
			}
		}
	}
	const sent = frames * players * (players - 1)
	for deadline := time.Now().Add(5 * time.Second); received.Load() < sent; <-ticker.C {
		if time.Now().After(deadline) {
			return 0, fmt.Errorf("the relay delivered %d of %d datagrams", received.Load(), sent)
		}
	}
	return float64((server.usage().cpu - before.cpu).Microseconds()) / sent, nil
}
