// Strategy is a battle of 1,000 units for up to four players, in classic lockstep.
//
// Nothing is predicted and no unit is ever sent: the map grows from the match's
// seed, and players exchange only their orders.
//
// In the lobby, R is ready and the host's Enter starts. Then drag a box around some
// units, and right-click where they should go.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"image"
	"image/color"
	"log"
	"math/rand/v2"
	"slices"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/ebitenutil"
	"github.com/hajimehoshi/ebiten/v2/inpututil"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/wire"
)

const (
	width, height = 160, 120 // tiles
	zoom          = 4
	unitCount     = 1000
	seats         = 4
)

type Tile struct {
	X int16 `wire:"range=0..159"`
	Y int16 `wire:"range=0..119"`
}

func (t Tile) point() image.Point { return image.Pt(int(t.X), int(t.Y)) }

func nearestTile(x, y int) Tile {
	return Tile{int16(max(0, min(x, width-1))), int16(max(0, min(y, height-1)))}
}

type Unit struct {
	At, Goal Tile
	Seat     int `wire:"range=0..3"`
	Health   int `wire:"range=0..20"`
}

type World struct {
	Rock  [height][width]bool
	Units []Unit
}

// March is the one command: it sends the sender's units within a box to a tile.
type March struct{ Corner, Opposite, To Tile }

func (m March) covers(t Tile) bool {
	box := image.Rectangle{m.Corner.point(), m.Opposite.point()}.Canon()
	box.Max = box.Max.Add(image.Pt(1, 1))
	return t.point().In(box)
}

// NoInput is the input type, since players hold nothing down.
type NoInput struct{}

var (
	messages = wire.NewRegistry(March{})
	camps    = [seats]Tile{{4, 4}, {131, 76}, {131, 4}, {4, 76}}
)

// Init makes the same map everywhere, because setup.Rand has the agreed seed.
func (w *World) Init(setup lockstep.Setup) {
	for range 60 {
		x, y := setup.Rand.IntN(width), setup.Rand.IntN(height)
		for range 40 {
			rock := nearestTile(x, y)
			w.Rock[rock.Y][rock.X] = true
			x, y = x+setup.Rand.IntN(3)-1, y+setup.Rand.IntN(3)-1
		}
	}
	var armies []int
	for seat, s := range setup.Seats {
		if s.Presence != lockstep.Empty {
			armies = append(armies, seat)
		}
	}
	for i := range unitCount {
		seat, rank := armies[i%len(armies)], int16(i/len(armies))
		at := Tile{camps[seat].X + rank%25, camps[seat].Y + rank/25}
		w.Rock[at.Y][at.X] = false
		w.Units = append(w.Units, Unit{At: at, Goal: at, Seat: seat, Health: 20})
	}
}

func (w *World) Step(f *lockstep.Frame[NoInput]) {
	for _, command := range f.Commands() {
		march := command.Message.(March)
		for i, u := range w.Units {
			if u.Seat == command.Seat && march.covers(u.At) {
				w.Units[i].Goal = march.To
			}
		}
	}

	// The grid follows from the units, so it need not be part of the state.
	var grid [height][width]*Unit
	for i, u := range w.Units {
		grid[u.At.Y][u.At.X] = &w.Units[i]
	}
	for i := range w.Units {
		w.act(&w.Units[i], &grid, f.Rand())
	}

	before := len(w.Units)
	w.Units = slices.DeleteFunc(w.Units, func(u Unit) bool { return u.Health == 0 })
	if len(w.Units) < before && !slices.ContainsFunc(w.Units, func(u Unit) bool { return u.Seat != w.Units[0].Seat }) {
		f.End(w.Units[0].Seat)
	}
}

// act strikes a neighbouring enemy, or else takes a step, stumbling around obstacles.
func (w *World) act(u *Unit, grid *[height][width]*Unit, random *rand.Rand) {
	if u.Health == 0 {
		return
	}
	beside := func(dx, dy int) Tile { return nearestTile(int(u.At.X)+dx, int(u.At.Y)+dy) }
	for i := range 9 {
		t := beside(i%3-1, i/3-1)
		if enemy := grid[t.Y][t.X]; enemy != nil && enemy.Seat != u.Seat && enemy.Health > 0 {
			enemy.Health = max(0, enemy.Health-random.IntN(3))
			return
		}
	}
	if u.At == u.Goal {
		return
	}
	dx, dy := cmp.Compare(u.Goal.X, u.At.X), cmp.Compare(u.Goal.Y, u.At.Y)
	for _, t := range [...]Tile{beside(dx, dy), beside(random.IntN(3)-1, random.IntN(3)-1)} {
		if !w.Rock[t.Y][t.X] && grid[t.Y][t.X] == nil {
			grid[u.At.Y][u.At.X], grid[t.Y][t.X], u.At = nil, u, t
			return
		}
	}
}

type Screen struct {
	match   *netcode.Match[World, NoInput]
	order   March
	notice  string
	tiles   *image.RGBA
	picture *ebiten.Image
}

func (s *Screen) Update() error {
	x, y := ebiten.CursorPosition()
	cursor := nearestTile(x/zoom, y/zoom)
	var refusal error
	switch {
	case inpututil.IsKeyJustPressed(ebiten.KeyR):
		s.match.SetReady(true)
	case inpututil.IsKeyJustPressed(ebiten.KeyEnter) && s.match.Phase() == lockstep.InLobby:
		refusal = s.match.Start()
	case inpututil.IsMouseButtonJustPressed(ebiten.MouseButtonLeft):
		s.order.Corner, s.order.Opposite = cursor, cursor
	case ebiten.IsMouseButtonPressed(ebiten.MouseButtonLeft):
		s.order.Opposite = cursor
	case inpututil.IsMouseButtonJustPressed(ebiten.MouseButtonRight) && s.match.Phase() == lockstep.Running:
		s.order.To = cursor
		refusal = s.match.Send(s.order)
	}
	if refusal != nil {
		s.notice = refusal.Error()
	}

	events, err := s.match.Update(NoInput{})
	for _, event := range events {
		switch event := event.Value.(type) {
		case lockstep.Started:
			s.notice = fmt.Sprint("You have seat ", s.match.Status().Local, ". Drag a box, then right-click.")
		case lockstep.Ended:
			s.notice = fmt.Sprint("Seat ", event.Result, " wins. R asks for a rematch.")
		}
	}
	return err
}

var colours = [seats]color.RGBA{{255, 70, 70, 255}, {80, 150, 255, 255}, {255, 220, 60, 255}, {220, 110, 255, 255}}

func (s *Screen) Draw(screen *ebiten.Image) {
	text := s.notice
	if status := s.match.Status(); status.Round == 0 {
		text = fmt.Sprintf("%v: R is ready, and the host's Enter starts.\n%s\n", status.Phase, s.notice)
		for seat, player := range status.Seats {
			if player.Presence != lockstep.Empty {
				text += fmt.Sprintf("seat %d  %s  ready: %t  host: %t\n", seat, player.Name, player.Ready, player.Host)
			}
		}
	} else {
		s.drawBattle(screen)
	}
	ebitenutil.DebugPrint(screen, text)
}

func (s *Screen) drawBattle(screen *ebiten.Image) {
	paint := func(t Tile, c color.RGBA) { s.tiles.SetRGBA(int(t.X), int(t.Y), c) }
	_, world, _ := s.match.View()
	for i := range width * height {
		switch t := nearestTile(i%width, i/width); {
		case world.Rock[t.Y][t.X]:
			paint(t, color.RGBA{110, 110, 110, 255})
		case s.order.covers(t):
			paint(t, color.RGBA{50, 90, 50, 255})
		default:
			paint(t, color.RGBA{25, 55, 30, 255})
		}
	}
	for _, u := range world.Units {
		paint(u.At, colours[u.Seat])
	}
	s.picture.WritePixels(s.tiles.Pix)
	var zoomed ebiten.DrawImageOptions
	zoomed.GeoM.Scale(zoom, zoom)
	screen.DrawImage(s.picture, &zoomed)
}

func (*Screen) Layout(int, int) (int, int) { return width * zoom, height * zoom }

func main() {
	room := flag.String("room", "ws://localhost:8080/BATTLE?create", "the room's URL")
	name := flag.String("name", "player", "your name in the lobby")
	flag.Parse()
	match, err := netcode.Join(context.Background(), *room, &World{}, netcode.Options{
		Game: "strategy", Name: *name, Messages: messages,
		Classic: true, FrameRate: 20, Lobby: true, Closed: true, Seats: seats,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer match.Close()
	screen := &Screen{match: match, tiles: image.NewRGBA(image.Rect(0, 0, width, height)), picture: ebiten.NewImage(width, height)}
	if err := ebiten.RunGame(screen); err != nil {
		log.Fatal(err)
	}
}
