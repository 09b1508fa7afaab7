// Graph is a game whose state is a web of pointers, as in an entity system or a
// physics engine. Such a state rolls back as it is, and needs only a Checksum.
//
// Steer with the arrow keys. Touch a bead, loose or your rival's, and it follows you.
package main

import (
	"context"
	"flag"
	"image/color"
	"log"
	"slices"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/vector"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/fixed"
	"github.com/instep-netcode/instep/netcode"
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

// Checksum lets peers see that they agree. It covers what matters, and never an address.
func (w *World) Checksum() (sum uint64) {
	for _, e := range w.entities {
		for _, value := range []int{int(e.At.X), int(e.At.Y), slices.Index(w.entities, e.Ahead)} {
			sum = sum*1_000_003 + uint64(value)
		}
	}
	return sum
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
