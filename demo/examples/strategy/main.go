// Strategy is a battle of 1,000 units for up to four players, in classic lockstep.
//
// Nothing is predicted and no unit is ever sent: the map grows from the match's
// seed, and players exchange only their orders.
//
// In the lobby the host picks the map, and each player a team and a corner. Then drag a
// box around some units, and right-click where they should go. S saves the battle. To go
// on another day, one player adds -resume, and all give the -secret that they gave before.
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
	"os"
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
	Team     int `wire:"range=0..3"`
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

// A Map is the match's settings: an index into maps.
type Map struct {
	Number int `wire:"range=0..2"`
}

var maps = [...]struct {
	name     string
	outcrops int
}{{"Hills", 60}, {"Plains", 5}, {"Badlands", 160}}

// A Team is a player's details. Units of one team do not fight each other.
type Team struct {
	Number int `wire:"range=0..3"`
}

// teamOf puts a player who has not chosen in a team of their seat's number.
func teamOf(seat int, player lockstep.Player) int {
	if team, ok := player.Details.(Team); ok {
		return team.Number
	}
	return seat
}

// mapOf gives the first map until the host has chosen.
func mapOf(settings wire.Message) int {
	chosen, _ := settings.(Map)
	return chosen.Number
}

// NoInput is the input type, since players hold nothing down.
type NoInput struct{}

var (
	messages = wire.NewRegistry(March{}, Map{}, Team{})
	camps    = [seats]Tile{{4, 4}, {131, 76}, {131, 4}, {4, 76}}
)

// Init makes the same map everywhere, because setup.Rand has the agreed seed.
func (w *World) Init(setup lockstep.Setup) {
	for range maps[mapOf(setup.Settings)].outcrops {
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
		w.Units = append(w.Units, Unit{At: at, Goal: at, Seat: seat, Team: teamOf(seat, setup.Seats[seat].Player), Health: 20})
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
	if len(w.Units) < before && !slices.ContainsFunc(w.Units, func(u Unit) bool { return u.Team != w.Units[0].Team }) {
		f.End(w.Units[0].Team)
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
		if enemy := grid[t.Y][t.X]; enemy != nil && enemy.Team != u.Team && enemy.Health > 0 {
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
	file    string
	printed int // the frame of the last checksum
	order   March
	notice  string
	tiles   *image.RGBA
	picture *ebiten.Image
}

func (s *Screen) Update() error {
	var refusal error
	switch status := s.match.Status(); {
	case len(status.Local) == 0:
	case status.Phase == lockstep.InLobby || status.Phase == lockstep.Over:
		refusal = s.choose(status)
	default:
		refusal = s.command(status)
	}
	if refusal != nil {
		s.notice = refusal.Error()
	}

	events, err := s.match.Update(NoInput{})
	for _, event := range events {
		switch event := event.Value.(type) {
		case lockstep.Started:
			s.notice = ""
		case lockstep.Ended:
			s.notice = fmt.Sprint("The ", teams[event.Result.(int)], " team wins.")
		}
	}
	s.printChecksum()
	return err
}

var pressed = inpututil.IsKeyJustPressed

// choose is the whole lobby. Its results reach the game in Init.
func (s *Screen) choose(status netcode.Status) error {
	seat := status.Local[0]
	me := status.Seats[seat]
	switch {
	case pressed(ebiten.KeyM):
		return s.match.SetSettings(Map{(mapOf(status.Settings) + 1) % len(maps)})
	case pressed(ebiten.KeyT):
		me.Details = Team{(teamOf(seat, me.Player) + 1) % len(teams)}
		return s.match.SetPlayer(0, me.Player)
	case pressed(ebiten.KeyC):
		return s.match.SetSeat(0, (me.Wants+1)%seats)
	case pressed(ebiten.KeyR):
		s.match.SetReady(true)
	case pressed(ebiten.KeyEnter):
		return s.match.Start()
	}
	return nil
}

func (s *Screen) command(status netcode.Status) error {
	x, y := ebiten.CursorPosition()
	cursor := nearestTile(x/zoom, y/zoom)
	switch {
	case pressed(ebiten.KeyS):
		return s.save()
	case pressed(ebiten.KeyO) && status.Phase == lockstep.Waiting:
		return s.match.OpenSeat(slices.IndexFunc(status.Seats, func(seat lockstep.SeatStatus) bool { return seat.Awaited }))
	case inpututil.IsMouseButtonJustPressed(ebiten.MouseButtonLeft):
		s.order.Corner, s.order.Opposite = cursor, cursor
	case ebiten.IsMouseButtonPressed(ebiten.MouseButtonLeft):
		s.order.Opposite = cursor
	case inpututil.IsMouseButtonJustPressed(ebiten.MouseButtonRight):
		s.order.To = cursor
		return s.match.Send(s.order)
	}
	return nil
}

// save renames a new file into place, so that a failed write leaves the last one whole.
func (s *Screen) save() error {
	saved, err := s.match.Save()
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.file+".new", saved, 0o600); err != nil {
		return err
	}
	s.notice = "Saved in " + s.file
	return os.Rename(s.file+".new", s.file)
}

// printChecksum shows in the terminal, every five seconds, that all have the same battle.
func (s *Screen) printChecksum() {
	frame := s.match.Status().Confirmed / 100 * 100
	if sum, ok := s.match.Checksum(frame); ok && frame != s.printed {
		fmt.Printf("frame %d has checksum %016x; the path is %v\n", frame, sum, s.match.Stats().Path)
		s.printed = frame
	}
}

var (
	teams   = [...]string{"red", "blue", "yellow", "purple"}
	colours = [len(teams)]color.RGBA{{255, 70, 70, 255}, {80, 150, 255, 255}, {255, 220, 60, 255}, {220, 110, 255, 255}}
	corners = [seats]string{"north-west", "south-east", "north-east", "south-west"}
)

func (s *Screen) Draw(screen *ebiten.Image) {
	status := s.match.Status()
	if status.Round > 0 {
		s.drawBattle(screen)
	}
	text := status.Phase.String()
	switch status.Phase {
	case lockstep.InLobby, lockstep.Over:
		text = describeLobby(status)
	case lockstep.Running:
		text = "Drag a box around your units, then right-click. S saves."
	case lockstep.Waiting:
		for _, seat := range status.Seats {
			if seat.Awaited {
				text = "Waiting for " + seat.Name + ". The host's O gives their army to the next who comes."
			}
		}
	}
	ebitenutil.DebugPrint(screen, text+"\n"+s.notice)
}

func describeLobby(status netcode.Status) string {
	text := "T changes your team and C your corner, and R says that you are ready.\n"
	text += "The host's M changes the map, and Enter starts.\n\n"
	text += "Map: " + maps[mapOf(status.Settings)].name + "\n\n"
	for i, seat := range status.Seats {
		text += fmt.Sprintf("%-12s", corners[i])
		if seat.Presence != lockstep.Empty {
			text += fmt.Sprintf("%-16s %-7s", seat.Name, teams[teamOf(i, seat.Player)])
		}
		if seat.Local {
			text += " (you)"
		}
		if seat.Host {
			text += " (host)"
		}
		if seat.Ready {
			text += " ready"
		}
		if seat.Wants != i {
			text += " asks for the " + corners[seat.Wants]
		}
		text += "\n"
	}
	return text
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
		paint(u.At, colours[u.Team])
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
	secret := flag.String("secret", "", "a phrase of your own, which gets your army back in a resumed battle")
	file := flag.String("file", "battle.save", "where S saves the battle")
	resume := flag.Bool("resume", false, "go on with the battle in the file")
	flag.Parse()
	var saved []byte
	if *resume {
		var err error
		saved, err = os.ReadFile(*file)
		if err != nil {
			log.Fatal(err)
		}
	}
	match, err := netcode.Join(context.Background(), *room, &World{}, netcode.Options{
		Game: "strategy", Name: *name, Messages: messages,
		Classic: true, FrameRate: 20, Lobby: true, Closed: true, Seats: seats,
		WaitForAll: true, Secret: *secret, Resume: saved,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer match.Close()
	screen := &Screen{match: match, file: *file, tiles: image.NewRGBA(image.Rect(0, 0, width, height)), picture: ebiten.NewImage(width, height)}
	if err := ebiten.RunGame(screen); err != nil {
		log.Fatal(err)
	}
}
