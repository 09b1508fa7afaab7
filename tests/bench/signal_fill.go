//go:build !js

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/instep-netcode/instep/signaling"
)

// joinCost is what the server sends, to the newcomer and to all the others, for one join.
type joinCost struct {
	Members int   `json:"members"` // with the newcomer
	Bytes   int64 `json:"bytes"`
}

type countedConn struct {
	net.Conn
	read *atomic.Int64
}

func (c countedConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	c.read.Add(int64(n))
	return n, err
}

// measureFill fills a room of 128, and returns the cost of the join that brings it to each power of two from 16.
func measureFill(ctx context.Context, server *signalProcess) (costs []joinCost, err error) {
	const players = 128
	var read atomic.Int64
	opts := signaling.Options{Name: "player", Players: players}
	opts.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return countedConn{conn, &read}, err
	}
	var clients []*signaling.Client
	for members := 1; members <= players; members++ {
		before := read.Load()
		newcomer, err := signaling.Dial(ctx, "ws://"+server.address+"/fill?create", opts)
		if err != nil {
			return nil, err
		}
		defer newcomer.Close()
		for _, client := range clients {
			if err := awaitJoined(client, newcomer.ID()); err != nil {
				return nil, fmt.Errorf("with %d members: %w", members, err)
			}
		}
		clients = append(clients, newcomer)
		if members >= 16 && members&(members-1) == 0 {
			costs = append(costs, joinCost{members, read.Load() - before})
		}
	}
	return costs, nil
}

func awaitJoined(client *signaling.Client, id signaling.MemberID) error {
	for late := time.After(10 * time.Second); ; {
		select {
		case event, open := <-client.Events():
			if !open || event.Kind == signaling.Joined && event.Member.ID == id {
				return client.Err()
			}
		case <-late:
			return errors.New("a member never heard of a join")
		}
	}
}
