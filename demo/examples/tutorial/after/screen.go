package main

import (
	"fmt"
	"image/color"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/ebitenutil"
	"github.com/hajimehoshi/ebiten/v2/vector"
	"github.com/instep-netcode/instep/lockstep/fixed"
	"github.com/instep-netcode/instep/netcode"

	"github.com/instep-netcode/instep/demo/examples/tutorial/after/rules"
)

type Screen struct {
	match *netcode.Match[rules.World, rules.Input]
}

func held(key ebiten.Key) int8 {
	if ebiten.IsKeyPressed(key) {
		return 1
	}
	return 0
}

func (s Screen) Update() error {
	events, err := s.match.Update(rules.Input{
		X: held(ebiten.KeyRight) - held(ebiten.KeyLeft),
		Y: held(ebiten.KeyDown) - held(ebiten.KeyUp),
	})
	for _, event := range events {
		if scored, ok := event.Value.(rules.Scored); ok {
			fmt.Println("a coin for seat", scored.Seat) // The place for a sound.
		}
	}
	return err
}

func (s Screen) Draw(screen *ebiten.Image) {
	if status := s.match.Status(); status.Round == 0 { // Init has not run yet.
		ebitenutil.DebugPrint(screen, fmt.Sprint(status.Phase, ": waiting for a friend"))
		return
	}
	disc := func(at fixed.Vec, radius float32, c color.Color) {
		vector.DrawFilledCircle(screen, float32(at.X.Float()), float32(at.Y.Float()), radius, c, true)
	}
	prev, next, t := s.match.View()
	disc(next.Coin, 4, color.White)
	for seat, to := range next.Players {
		disc(prev.Players[seat].Lerp(to, fixed.FromFloat(t)), 10, color.RGBA{255, uint8(200 * seat), 0, 255})
	}
	ebitenutil.DebugPrint(screen, fmt.Sprint(s.match.Phase(), " ", next.Scores))
}

func (Screen) Layout(int, int) (int, int) { return 320, 240 }
