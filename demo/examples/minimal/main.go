// Two players move their squares with the arrow keys.
package main

import (
	"context"
	"flag"
	"image/color"
	"log"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/vector"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

type Keys struct{ Left, Right, Up, Down bool }
type World struct{ Squares [2]struct{ X, Y int } }

func (w *World) Step(f *lockstep.Frame[Keys]) {
	speed := map[bool]int{true: 3}
	for seat, keys := range f.Inputs() {
		w.Squares[seat].X += speed[keys.Right] - speed[keys.Left]
		w.Squares[seat].Y += speed[keys.Down] - speed[keys.Up]
	}
}

type Game struct{ match *netcode.Match[World, Keys] }

func (g Game) Update() error {
	held := ebiten.IsKeyPressed
	_, err := g.match.Update(Keys{held(ebiten.KeyLeft), held(ebiten.KeyRight), held(ebiten.KeyUp), held(ebiten.KeyDown)})
	return err
}

func (g Game) Draw(screen *ebiten.Image) {
	_, world, _ := g.match.View()
	for seat, s := range world.Squares {
		vector.DrawFilledRect(screen, float32(100+100*seat+s.X), float32(110+s.Y), 20, 20, color.RGBA{255, uint8(255 * seat), 0, 255}, false)
	}
}

func (Game) Layout(int, int) (int, int) { return 320, 240 }

func main() {
	room := flag.String("room", "ws://localhost:8080/SQUARES?create", "the room's URL")
	flag.Parse()
	match, err := netcode.Join(context.Background(), *room, &World{}, netcode.Options{Game: "squares", Players: 2})
	if err == nil {
		defer match.Close()
		err = ebiten.RunGame(Game{match})
	}
	if err != nil {
		log.Fatal(err)
	}
}
