// Udp is a tug of war in two terminals, on the bare engine: one socket, with no
// WebRTC and no server. Press Enter to pull.
//
//	udp -listen 127.0.0.1:7001 -peer 127.0.0.1:7002 -create
//	udp -listen 127.0.0.1:7002 -peer 127.0.0.1:7001
//
// The engine has no socket or clock of its own. This file gives it datagrams and the
// time, and sends what it hands back. Nothing here is encrypted or crosses a NAT.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/wire"
)

const reach = 10

type Rope struct{ Knot int }

// Pull is a command, since a terminal has no held keys.
type Pull struct{}

func (r *Rope) Step(f *lockstep.Frame[struct{}]) {
	for _, pull := range f.Commands() {
		r.Knot = max(-reach, min(r.Knot+2*pull.Seat-1, reach))
		f.Emit(*r)
	}
	if r.Knot == -reach || r.Knot == reach {
		f.End((r.Knot + reach) / (2 * reach))
	}
}

func (r Rope) String() string {
	return "0 " + strings.Repeat("-", reach+r.Knot) + "o" + strings.Repeat("-", reach-r.Knot) + " 1"
}

func play(socket *net.UDPConn, peer *net.UDPAddr, create bool, pulls <-chan Pull) error {
	self, other := lockstep.PeerID(2), lockstep.PeerID(1)
	if create {
		self, other = other, self
	}
	engine, err := lockstep.New(&Rope{}, lockstep.Config{
		Game: "rope", Players: 2, Messages: wire.NewRegistry(Pull{}),
		Self: self, Create: create, Seed: rand.Uint64(),
	})
	if err != nil {
		return err
	}
	engine.Connect(other)

	start, buffer := time.Now(), make([]byte, lockstep.MaxDatagram)
	for engine.Phase() != lockstep.Closed {
		if len(pulls) > 0 && engine.Phase() == lockstep.Running {
			if err := engine.Send(0, <-pulls); err != nil {
				return err
			}
		}
		events, err := engine.Update(time.Since(start), struct{}{})
		if err != nil && !errors.Is(err, lockstep.ErrLeft) {
			return err
		}
		show(engine, events)
		for _, datagram := range engine.Outgoing() {
			_, _ = socket.WriteToUDP(datagram.Data, peer) // A failure is one more lost packet.
		}

		// Sleep until a packet comes or the next frame is due.
		if err := socket.SetReadDeadline(start.Add(engine.Deadline())); err != nil {
			return err
		}
		n, from, err := socket.ReadFromUDP(buffer)
		if err == nil && from.IP.Equal(peer.IP) && from.Port == peer.Port {
			engine.Receive(other, buffer[:n], time.Since(start))
		}
	}
	return nil
}

func show(engine *lockstep.Engine[Rope, struct{}], events []lockstep.Event) {
	for _, event := range events {
		switch value := event.Value.(type) {
		case lockstep.Started:
			fmt.Println("You have seat", engine.Status().Local[0], "- press Enter to pull!")
		case Rope:
			fmt.Println(value)
		case lockstep.Ended:
			fmt.Println("Seat", value.Result, "wins on frame", event.Frame)
			engine.Leave()
		}
	}
}

func main() {
	listen := flag.String("listen", "127.0.0.1:7001", "this player's `address`")
	peer := flag.String("peer", "127.0.0.1:7002", "the other player's `address`")
	create := flag.Bool("create", false, "make the match; exactly one player must")
	flag.Parse()
	here, errHere := net.ResolveUDPAddr("udp", *listen)
	there, errThere := net.ResolveUDPAddr("udp", *peer)
	if err := errors.Join(errHere, errThere); err != nil {
		log.Fatal(err)
	}
	socket, err := net.ListenUDP("udp", here)
	if err != nil {
		log.Fatal(err)
	}

	pulls := make(chan Pull, 1)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			pulls <- Pull{}
		}
	}()
	if err := play(socket, there, *create, pulls); err != nil {
		log.Fatal(err)
	}
}
