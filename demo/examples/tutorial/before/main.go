package main

import (
	"fmt"
	"image/color"
	"log"
	"math"
	"math/rand/v2"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/ebitenutil"
	"github.com/hajimehoshi/ebiten/v2/vector"
)

type Game struct {
	x, y, coinX, coinY float64
	score              int
}

func axis(less, more ebiten.Key) (direction float64) {
	if ebiten.IsKeyPressed(less) {
		direction--
	}
	if ebiten.IsKeyPressed(more) {
		direction++
	}
	return direction
}

func (g *Game) Update() error {
	g.x = max(0, min(g.x+2*axis(ebiten.KeyLeft, ebiten.KeyRight), 320))
	g.y = max(0, min(g.y+2*axis(ebiten.KeyUp, ebiten.KeyDown), 240))
	if math.Hypot(g.x-g.coinX, g.y-g.coinY) < 14 {
		g.score++
		g.coinX, g.coinY = 320*rand.Float64(), 240*rand.Float64()
	}
	return nil
}

func (g *Game) Draw(screen *ebiten.Image) {
	vector.DrawFilledCircle(screen, float32(g.coinX), float32(g.coinY), 4, color.White, true)
	vector.DrawFilledCircle(screen, float32(g.x), float32(g.y), 10, color.RGBA{255, 0, 0, 255}, true)
	ebitenutil.DebugPrint(screen, fmt.Sprint("score ", g.score))
}

func (*Game) Layout(int, int) (int, int) { return 320, 240 }

func main() {
	if err := ebiten.RunGame(&Game{x: 100, y: 120, coinX: 160, coinY: 120}); err != nil {
		log.Fatal(err)
	}
}
