// Up to 128 players in four teams paint a floor by running over it, with the arrow keys.
//
//	crowd -host        holds the room as its dedicated host; without one, the players hold it among themselves
//	crowd -bots 127    fills seats
//	crowd              plays
//
// The first two open no window, but on Linux Ebiten wants a display as soon as it is imported: run them
// under xvfb-run. A real game keeps its rules in a package of their own, so that its host does not import Ebiten.
package main

import (
	"context"
	"flag"
	"fmt"
	"image/color"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/ebitenutil"
	"github.com/hajimehoshi/ebiten/v2/vector"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

const (
	seats, teams  = 128, 4
	columns, rows = 64, 46
	tile, top     = 10, 20 // pixels: a tile's side, and the line of text
)

type Keys struct{ Left, Right, Up, Down bool }

type Runner struct {
	X, Y      int16
	IsPlaying bool
}

type World struct {
	Runners [seats]Runner
	Floor   [rows][columns]uint8 // a team's number from 1, or 0 if it is bare
}

func (w *World) Init(setup lockstep.Setup) {
	for seat := range w.Runners {
		w.Runners[seat] = Runner{X: int16(setup.Rand.IntN(columns * tile)), Y: int16(setup.Rand.IntN(rows * tile))}
	}
}

func (w *World) Step(f *lockstep.Frame[Keys]) {
	for seat, keys := range f.Inputs() {
		r := &w.Runners[seat]
		r.IsPlaying = f.Presence(seat) == lockstep.Playing
		if r.IsPlaying {
			r.X = move(r.X, keys.Left, keys.Right, columns*tile)
			r.Y = move(r.Y, keys.Up, keys.Down, rows*tile)
			w.Floor[r.Y/tile][r.X/tile] = uint8(1 + seat%teams)
		}
	}
}

// move wraps around the floor's edge.
func move(at int16, back, forth bool, size int16) int16 {
	if back {
		at--
	}
	if forth {
		at++
	}
	return (at + size) % size
}

type Match = netcode.Match[World, Keys]

type Game struct {
	match *Match
	floor *ebiten.Image
}

var colours = [1 + teams]color.RGBA{{40, 40, 40, 255}, {255, 90, 80, 255}, {80, 160, 255, 255}, {90, 220, 110, 255}, {250, 210, 70, 255}}

func (g Game) Update() error {
	held := ebiten.IsKeyPressed
	_, err := g.match.Update(Keys{held(ebiten.KeyLeft), held(ebiten.KeyRight), held(ebiten.KeyUp), held(ebiten.KeyDown)})
	return err
}

func (g Game) Draw(screen *ebiten.Image) {
	_, world, _ := g.match.View()
	var tiles [1 + teams]int
	var pixels []byte
	for _, row := range world.Floor {
		for _, team := range row {
			tiles[team]++
			c := colours[team]
			pixels = append(pixels, c.R/2, c.G/2, c.B/2, 255)
		}
	}
	g.floor.WritePixels(pixels)
	var place ebiten.DrawImageOptions
	place.GeoM.Scale(tile, tile)
	place.GeoM.Translate(0, top)
	screen.DrawImage(g.floor, &place)

	players := 0
	for seat, r := range world.Runners {
		if r.IsPlaying {
			players++
			vector.DrawFilledRect(screen, float32(r.X-3), float32(top+r.Y-3), 7, 7, colours[1+seat%teams], false)
		}
	}
	status := g.match.Status()
	for _, seat := range status.Local {
		r := world.Runners[seat]
		vector.StrokeCircle(screen, float32(r.X), float32(top+r.Y), 10, 2, color.White, false)
	}
	ebitenutil.DebugPrint(screen, fmt.Sprintf("%v, %d players.  Red %d  Blue %d  Green %d  Yellow %d",
		status.Phase, players, tiles[1], tiles[2], tiles[3], tiles[4]))
}

func (Game) Layout(int, int) (int, int) { return columns * tile, top + rows*tile }

func join(room string, isHost bool) (*Match, error) {
	options := netcode.Options{Game: "crowd", Players: 1, Seats: seats, KeepSeat: 10 * time.Second, Dedicated: isHost}
	return netcode.Join(context.Background(), room, &World{}, options)
}

func play(room string) error {
	match, err := join(room, false)
	if err != nil {
		return err
	}
	defer match.Close()
	return ebiten.RunGame(Game{match, ebiten.NewImage(columns, rows)})
}

// runUnseen is the loop of a dedicated host, which has no keys, and of a bot, which turns about twice a second.
func runUnseen(ctx context.Context, room string, isHost bool) error {
	match, err := join(room, isHost)
	if err != nil {
		return err
	}
	defer match.Close()
	var keys []Keys
	for ctx.Err() == nil {
		if !isHost && (keys == nil || rand.IntN(30) == 0) {
			x, y := rand.IntN(3), rand.IntN(3)
			keys = []Keys{{x == 0, x == 2, y == 0, y == 2}}
		}
		if _, err := match.Update(keys...); err != nil {
			return err
		}
		time.Sleep(match.UntilDue())
	}
	return nil
}

func runBots(ctx context.Context, room string, bots int) {
	var running sync.WaitGroup
	for i := 0; i < bots && ctx.Err() == nil; i++ {
		running.Go(func() {
			if err := runUnseen(ctx, room, false); err != nil {
				log.Printf("bot %d: %v", i+1, err)
			}
		})
		time.Sleep(100 * time.Millisecond) // Each one's handshake takes some CPU.
	}
	running.Wait()
}

func main() {
	room := flag.String("room", "ws://localhost:8080/CROWD?create", "the room's URL")
	isHost := flag.Bool("host", false, "be the dedicated host")
	bots := flag.Int("bots", 0, "run this many bots")
	flag.Parse()
	var err error
	switch {
	case *isHost && *bots > 0:
		log.Fatal("give -host and -bots to separate processes, the host first")
	case *isHost:
		err = runUnseen(untilInterrupted(), *room, true)
	case *bots > 0:
		runBots(untilInterrupted(), *room, *bots)
	default:
		err = play(*room)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// untilInterrupted lets a peer say goodbye, which frees its seat at once.
func untilInterrupted() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}
