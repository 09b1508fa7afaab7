//go:build !js

package rtc_test

import (
	"fmt"
	"time"

	"github.com/instep-netcode/instep/netcode/rtc"
)

// Two ends in one process. Real ones pass their signals through a server.
func Example() {
	toOfferer, toAnswerer := make(chan []byte, 64), make(chan []byte, 64)
	received := make(chan string, 64)
	open := func(offerer bool, signals chan<- []byte) *rtc.Link {
		return rtc.Open(rtc.Config{
			Offerer:  offerer,
			Loopback: true,
			Signal:   func(data []byte) { signals <- data },
			Receive:  func(data []byte) { received <- string(data) },
		})
	}
	offerer, answerer := open(true, toAnswerer), open(false, toOfferer)
	defer offerer.Close()
	defer answerer.Close()

	for {
		select {
		case signal := <-toOfferer:
			offerer.Handle(signal)
		case signal := <-toAnswerer:
			answerer.Handle(signal)
		case <-time.After(100 * time.Millisecond):
			offerer.Send([]byte("hello")) // a datagram may be lost, so repeat it
		case text := <-received:
			fmt.Println(text)
			return
		}
	}
	// Output: hello
}
