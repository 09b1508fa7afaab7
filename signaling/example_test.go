//go:build !js

package signaling_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/instep-netcode/instep/signaling"
	"github.com/instep-netcode/instep/signaling/server"
)

func Example() {
	rooms, err := server.New(server.Config{UDP: "127.0.0.1:0"})
	if err != nil {
		log.Fatal(err)
	}
	defer rooms.Close()
	web := httptest.NewServer(rooms)
	defer web.Close()

	ctx := context.Background()
	ann, err := signaling.Dial(ctx, web.URL, signaling.Options{Game: "hockey", Name: "Ann", Players: 2})
	if err != nil {
		log.Fatal(err)
	}
	defer ann.Close()
	bo, err := signaling.Dial(ctx, ann.URL(), signaling.Options{Game: "hockey", Name: "Bo"})
	if err != nil {
		log.Fatal(err)
	}
	defer bo.Close()

	if err := bo.Signal(ann.ID(), []byte("an offer")); err != nil {
		log.Fatal(err)
	}
	for event := range ann.Events() {
		if event.Kind == signaling.Joined {
			fmt.Println(event.Member.Name, "joined")
		}
		if event.Kind == signaling.Signal {
			fmt.Printf("%s sent %s\n", event.Member.Name, event.Data)
			break
		}
	}

	_, err = signaling.Dial(ctx, ann.URL(), signaling.Options{Game: "hockey"})
	fmt.Println("a third finds it full:", errors.Is(err, signaling.ErrFull))
	// Output:
	// Bo joined
	// Bo sent an offer
	// a third finds it full: true
}

func ExampleRoomURL() {
	for _, typed := range []string{" k7q-xm4t ", "join me: https://example.org/#K7QXM4T!"} {
		fmt.Println(signaling.RoomURL("wss://example.com/", typed))
	}
	// Output:
	// wss://example.com/K7QXM4T <nil>
	// wss://example.com/K7QXM4T <nil>
}
