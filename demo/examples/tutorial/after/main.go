package main

import (
	"context"
	"flag"
	"log"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/instep-netcode/instep/netcode"

	"github.com/instep-netcode/instep/demo/examples/tutorial/after/rules"
)

func start(room string) (*netcode.Match[rules.World, rules.Input], error) {
	options := netcode.Options{Game: "coins", Version: "1"}
	if room == "" {
		return netcode.Offline(&rules.World{}, options)
	}
	options.Players = 2
	return netcode.Join(context.Background(), room, &rules.World{}, options)
}

func main() {
	room := flag.String("room", "", "a room's URL; without one, play alone")
	flag.Parse()
	match, err := start(*room)
	if err != nil {
		log.Fatal(err)
	}
	defer match.Close()
	if err := ebiten.RunGame(Screen{match}); err != nil {
		log.Fatal(err)
	}
}
