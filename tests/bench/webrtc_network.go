//go:build !js

package main

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pion/logging"
	"github.com/pion/transport/v5/vnet"
	"github.com/pion/turn/v5"

	"github.com/instep-netcode/instep/netcode/rtc"
)

const ipAndUDPHeaders = 20 + 8

// wan is a network inside this process, which delays and counts real WebRTC packets.
type wan struct {
	*vnet.Router
	bytes, packets atomic.Int64
	down           atomic.Bool
	delay          time.Duration
}

func newWAN(rtt time.Duration) (*wan, error) {
	router, err := vnet.NewRouter(&vnet.RouterConfig{CIDR: "203.0.113.0/24", MinDelay: rtt / 2, LoggerFactory: logging.NewDefaultLoggerFactory()})
	if err != nil {
		return nil, err
	}
	w := &wan{Router: router, delay: rtt / 2}
	router.AddChunkFilter(func(packet vnet.Chunk) bool {
		w.bytes.Add(int64(ipAndUDPHeaders + len(packet.UserData())))
		w.packets.Add(1)
		return !w.down.Load()
	})
	return w, router.Start()
}

// fail loses all that is sent for a while, and returns when that is over.
func (w *wan) fail(outage time.Duration) {
	// The router sees a packet as it arrives, so it follows a trip behind.
	time.AfterFunc(w.delay, func() { w.down.Store(true) })
	time.Sleep(outage)
	time.AfterFunc(w.delay, func() { w.down.Store(false) })
}

func (w *wan) close() { _ = w.Stop() } // it fails only if it has not started

func addHost(router *vnet.Router, ip string) (*vnet.Net, error) {
	host, err := vnet.NewNet(&vnet.NetConfig{StaticIPs: []string{ip}})
	if err != nil {
		return nil, err
	}
	return host, router.AddNet(host)
}

// addHome adds a host behind a NAT that filters nothing.
func (w *wan) addHome(number int) (*vnet.Net, error) {
	home, err := vnet.NewRouter(&vnet.RouterConfig{
		CIDR: fmt.Sprintf("10.0.%d.0/24", number), StaticIPs: []string{fmt.Sprint("203.0.113.", number)},
		NATType:       &vnet.NATType{MappingBehavior: vnet.EndpointIndependent, FilteringBehavior: vnet.EndpointIndependent},
		LoggerFactory: logging.NewDefaultLoggerFactory(),
	})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(w.AddRouter(home), home.Start()); err != nil {
		return nil, err
	}
	return addHost(home, fmt.Sprintf("10.0.%d.2", number))
}

func (w *wan) addSTUN(ip string) (*turn.Server, error) {
	host, err := addHost(w.Router, ip)
	if err != nil {
		return nil, err
	}
	socket, err := host.ListenPacket("udp4", ip+":3478")
	if err != nil {
		return nil, err
	}
	return turn.NewServer(turn.ServerConfig{PacketConnConfigs: []turn.PacketConnConfig{{PacketConn: socket}}})
}

// measureSetup returns the median number of round trips from an offer until
// both ends have a message. Peers, STUN and signals are all one round trip apart.
func measureSetup(rounds int) (float64, error) {
	const rtt, stunIP = 100 * time.Millisecond, "203.0.113.100"
	network, err := newWAN(rtt)
	if err != nil {
		return 0, err
	}
	defer network.close()
	stun, err := network.addSTUN(stunIP)
	if err != nil {
		return 0, err
	}
	defer stun.Close()
	var homes [2]*vnet.Net
	for i := range homes {
		if homes[i], err = network.addHome(i + 1); err != nil {
			return 0, err
		}
	}
	trips := make([]float64, rounds)
	for i := range trips {
		took, err := setUpLink(homes, "stun:"+stunIP+":3478", rtt)
		if err != nil {
			return 0, err
		}
		trips[i] = took.Seconds() / rtt.Seconds()
	}
	slices.Sort(trips)
	return trips[rounds/2], nil
}

func setUpLink(homes [2]*vnet.Net, stunURL string, rtt time.Duration) (time.Duration, error) {
	type signal struct {
		to   int
		due  time.Time
		data []byte
	}
	signals, up, heard := make(chan signal, 100), make(chan int, 100), make(chan int, 100)
	var links [2]*rtc.Link
	began := time.Now()
	for i := range links {
		links[i] = rtc.Open(rtc.Config{
			Offerer: i == 0,
			Net:     homes[i],
			Servers: func() []rtc.Server { return []rtc.Server{{URLs: []string{stunURL}}} },
			Signal:  func(data []byte) { signals <- signal{1 - i, time.Now().Add(rtt / 2), data} },
			Changed: func(rtc.State) { up <- i },
			Receive: func([]byte) { heard <- i },
		})
		defer links[i].Close()
	}
	done := make(chan struct{})
	defer close(done)
	go func() {
		for {
			select {
			case s := <-signals:
				time.Sleep(time.Until(s.due))
				links[s.to].Handle(s.data)
			case i := <-up:
				links[i].Send([]byte("hi!"))
			case <-done:
				return
			}
		}
	}()
	for range links {
		select {
		case <-heard:
		case <-time.After(30 * time.Second):
			return 0, errors.New("waited 30 s for a link through two NATs")
		}
	}
	return time.Since(began), nil
}
