// Graph is a game whose state is a web of pointers, as in an entity system or an
// emulator. Such a state comes in through its own save and load: AppendBinary and
// UnmarshalBinary then serve for rollbacks, checksums and snapshots.
//
// Steer with the arrow keys. Touch a bead, loose or your rival's, and it follows you.
package main

import (
	"context"
	"errors"
	"flag"
	"image/color"
	"log"
	"slices"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/vector"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/fixed"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/wire"
)

const (
	players = 2
	beads   = 40
	spacing = 10 * fixed.One
)

// Entity is a link in a chain. Its pointers are shared and form cycles.
type Entity struct {
	At            fixed.Vec
	Owner         *Entity // the head of its chain; nil while loose
	Ahead, Behind *Entity
}

// World lists the players' heads, then the beads.
type World struct{ entities []*Entity }

type Keys struct{ Left, Right, Up, Down bool }

func (w *World) Init(setup lockstep.Setup) {
	for seat := range players {
		head := &Entity{At: fixed.V(100+120*seat, 120)}
		head.Owner = head
		w.entities = append(w.entities, head)
	}
	for range beads {
		w.entities = append(w.entities, &Entity{At: fixed.V(setup.Rand.IntN(320), setup.Rand.IntN(240))})
	}
}

func (w *World) Step(f *lockstep.Frame[Keys]) {
	one := map[bool]int{true: 1}
	for seat, keys := range f.Inputs() {
		head := w.entities[seat]
		head.At = head.At.Add(fixed.V(one[keys.Right]-one[keys.Left], one[keys.Down]-one[keys.Up]).WithLen(2 * fixed.One))
		head.At = fixed.Vec{X: head.At.X.Clamp(0, 320*fixed.One), Y: head.At.Y.Clamp(0, 240*fixed.One)}
		for _, bead := range w.entities[players:] {
			if bead.Owner != head && bead.At.Sub(head.At).Len() < spacing {
				head.take(bead)
			}
		}
	}
	for _, bead := range w.entities[players:] {
		if bead.Ahead != nil {
			bead.At = bead.Ahead.At.Add(bead.At.Sub(bead.Ahead.At).Limit(spacing))
		}
	}
}

// take moves a bead from its chain, if any, to just behind this head.
func (head *Entity) take(bead *Entity) {
	link(bead.Ahead, bead.Behind)
	link(bead, head.Behind)
	link(head, bead)
	bead.Owner = head
}

func link(ahead, behind *Entity) {
	if ahead != nil {
		ahead.Behind = behind
	}
	if behind != nil {
		behind.Ahead = ahead
	}
}

// saved is an Entity with places in the list for its pointers, and -1 for nil.
type saved struct {
	At                   fixed.Vec
	Owner, Ahead, Behind int8
}

// AppendBinary must give the same bytes for the same world: no addresses, no map order.
func (w *World) AppendBinary(data []byte) ([]byte, error) {
	place := func(e *Entity) int8 { return int8(slices.Index(w.entities, e)) }
	list := make([]saved, len(w.entities))
	for i, e := range w.entities {
		list[i] = saved{e.At, place(e.Owner), place(e.Ahead), place(e.Behind)}
	}
	return wire.Append(data, &list)
}

// UnmarshalBinary must overwrite everything, and may be given another peer's bytes.
func (w *World) UnmarshalBinary(data []byte) error {
	var list []saved
	if err := wire.Unmarshal(data, &list); err != nil {
		return err
	}
	if len(list) != 0 && len(list) != players+beads {
		return errors.New("wrong number of entities")
	}
	for len(w.entities) < len(list) {
		w.entities = append(w.entities, new(Entity))
	}
	w.entities = w.entities[:len(list)]
	entity := func(place int8) *Entity {
		if place < 0 || int(place) >= len(list) {
			return nil
		}
		return w.entities[place]
	}
	for i, s := range list {
		*w.entities[i] = Entity{s.At, entity(s.Owner), entity(s.Ahead), entity(s.Behind)}
	}
	return nil
}

type Screen struct{ match *netcode.Match[World, Keys] }

func (s Screen) Update() error {
	_, err := s.match.Update(Keys{
		Left: ebiten.IsKeyPressed(ebiten.KeyLeft), Right: ebiten.IsKeyPressed(ebiten.KeyRight),
		Up: ebiten.IsKeyPressed(ebiten.KeyUp), Down: ebiten.IsKeyPressed(ebiten.KeyDown),
	})
	return err
}

var colours = [1 + players]color.RGBA{{130, 130, 130, 255}, {255, 0, 0, 255}, {80, 150, 255, 255}}

func (s Screen) Draw(screen *ebiten.Image) {
	_, world, _ := s.match.View()
	for _, e := range slices.Backward(world.entities) {
		radius := float32(3)
		if e.Owner == e {
			radius = 6
		}
		x, y := e.At.Floats()
		vector.DrawFilledCircle(screen, float32(x), float32(y), radius, colours[1+slices.Index(world.entities, e.Owner)], true)
	}
}

func (Screen) Layout(int, int) (int, int) { return 320, 240 }

func main() {
	room := flag.String("room", "ws://localhost:8080/BEADS?create", "the room's URL")
	flag.Parse()
	match, err := netcode.Join(context.Background(), *room, &World{}, netcode.Options{Game: "beads", Players: players})
	if err != nil {
		log.Fatal(err)
	}
	defer match.Close()
	if err := ebiten.RunGame(Screen{match}); err != nil {
		log.Fatal(err)
	}
}
