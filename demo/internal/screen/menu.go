//go:build js || desktop

package screen

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/demo/internal/paint"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/demo/internal/ui"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/signaling"
)

// menu is the pages before a match, over a table on which bots play.
type menu struct {
	*App
	page   func() ui.Panel
	typed  string // a code or a link
	public bool

	rooms    atomic.Pointer[roomList]
	nextList time.Time
	firstRow int // of the list

	table      *table
	prev, next hockey.World
	frame      int
	owed       float64 // frames
	rng        *rand.Rand
}

type roomList struct {
	rooms []signaling.Listing
	err   error
}

func newMenu(a *App) *menu {
	m := &menu{App: a, table: newTable(a), rng: rand.New(rand.NewPCG(rand.Uint64(), 0))}
	m.page, m.table.quiet = m.home, true
	return m
}

func (m *menu) update() {
	if len(m.next.Mallets) != m.seats() {
		m.next.Lay(m.seats(), hockey.Rules{}, m.rng)
		m.next.Timer, m.owed = 0, 1
	}
	for m.owed += m.elapsed.Seconds() * frameRate; m.owed >= 1; m.owed-- {
		m.prev = m.next
		m.prev.Mallets = slices.Clone(m.next.Mallets)
		m.next.Play(
			func(seat int) hockey.Input { return m.next.Mallets[seat].Bot.Play(&m.next, seat, m.rng) },
			func(event any) { m.table.hear(event, &m.next) })
		m.frame++
	}
}

func (m *menu) draw() {
	m.table.place(m.bounds.Grow(-12), 0)
	m.table.draw(&m.prev, &m.next, m.owed, lockstep.Status{Frame: m.frame})
}

func (m *menu) panel() ui.Panel { return m.page() }

func (m *menu) bar() ui.Row { return nil }

func (m *menu) overlay() {}

func (m *menu) close() {}

func (m *menu) open(page func() ui.Panel) func() { return func() { m.page = page } }

func (m *menu) home() ui.Panel {
	p := ui.Panel{Name: "menu", Width: 420}
	p.Add(ui.Picture{Height: 70, Draw: m.drawLogo})
	p.Add(m.nameField())
	p.Add(m.sizeButtons()...)
	p.Add(ui.Button{Label: "Play the bot", Do: m.practise, Primary: true}, ui.Button{Label: "Share a keyboard", Do: m.shareKeyboard})
	p.Add(ui.Button{Label: "Create a room", Do: m.ifServer(m.open(m.create))}, ui.Button{Label: "Join by code", Do: m.browse(false)})
	p.Add(ui.Button{Label: "Quick match", Do: m.ifServer(m.quickMatch)}, ui.Button{Label: "Watch", Do: m.ifServer(m.browse(true))})
	last, sound := ui.Button{Label: "Replay last game", Small: true}, m.soundButton()
	if data := m.lastGame.Load(); data != nil {
		last.Do = func() { m.view(*data) }
	}
	sound.Small = true
	p.Add(last, sound)
	return p
}

// ifServer guards a choice that needs a server. Joining does not, since a link may name its own.
func (m *menu) ifServer(do func()) func() {
	if m.Server == "" {
		return func() { m.fail(play.ErrNoServer) }
	}
	return do
}

func (a *App) nameField() ui.Field {
	return ui.Field{Label: "Name", Hint: "Your name", Text: &a.Name, Limit: 16}
}

// welcome is the page for somebody who has followed an invitation.
func (m *menu) welcome() ui.Panel {
	p, name := ui.Panel{Name: "welcome", Width: 420}, m.nameField()
	name.Submit = m.join
	p.Add(ui.Picture{Height: 70, Draw: m.drawLogo})
	p.Add(ui.Note("You are invited to a match."))
	p.Add(name)
	p.Add(ui.Button{Label: "Menu", Do: m.toMenu}, ui.Button{Label: "Join", Primary: true, Do: m.join})
	return p
}

func (m *menu) drawLogo(box paint.Rect) {
	font := paint.Font{Size: min(44, box.W/7), Weight: paint.Display}
	at := paint.Pt(box.Centre().X-m.canvas.Width("AIR HOCKEY", font)/2, box.Y+20)
	for team, word := range []string{"AIR ", "HOCKEY"} {
		width := m.canvas.Width(word, font)
		font.Color = ui.Teams[team]
		m.canvas.Shape(paint.Box(at.X, at.Y-14, width, 28), paint.Style{Color: font.Color.Glow(0.13), Round: 14, Blur: 44})
		m.canvas.Text(word, at, font)
		at.X += width
	}
	m.canvas.Text("Peer to peer, with rollback by Instep", paint.Pt(box.Centre().X, box.Y+55), ui.Note("").Font)
}

// either returns a pair of buttons that clear and set a flag.
func either(flag *bool, off, on string) ui.Row {
	return ui.Row{
		ui.Button{Label: off, Small: true, Chosen: !*flag, Do: func() { *flag = false }},
		ui.Button{Label: on, Small: true, Chosen: *flag, Do: func() { *flag = true }},
	}
}

func (m *menu) sizeButtons() ui.Row { return either(&m.Doubles, "One against one", "Two against two") }

func (m *menu) create() ui.Panel {
	p := ui.Panel{Name: "create", Width: 420, Back: m.toMenu}
	p.Add(ui.Title("Create a room"))
	p.Add(m.sizeButtons()...)
	p.Add(either(&m.public, "By invitation", "Listed for anyone")...)
	p.Add(ui.Field{Label: "Password", Hint: "None", Text: &m.Password, Limit: 64, Secret: true})
	p.Add(ui.Button{Label: "Back", Do: p.Back}, ui.Button{Label: "Create", Primary: true, Do: func() { m.createRoom(m.public) }})
	return p
}

func (m *menu) browse(watch bool) func() {
	return func() { m.Watch, m.page = watch, m.finder }
}

// finder is the page that takes a code, or a pick from the public list.
func (m *menu) finder() ui.Panel {
	p, title, verb := ui.Panel{Name: "join", Width: 460, Back: m.toMenu}, "Join a room", "Join"
	if m.Watch {
		p.Name, title, verb = "watch", "Watch a match", "Watch"
	}
	enter := func() {
		// A password typed for another room must not go to whichever server the link names.
		m.Room, m.Password = m.typed, ""
		m.join()
	}
	p.Add(ui.Title(title))
	p.Add(ui.Field{Label: "Room", Hint: "Code or link", Text: &m.typed, Limit: 500, Submit: enter})
	p.Add(ui.Button{Label: "Back", Do: p.Back}, ui.Button{Label: verb, Primary: true, Do: enter})
	m.refreshList()
	m.addList(&p)
	return p
}

func (m *menu) refreshList() {
	const every = 3 * time.Second
	if m.Server == "" || m.now.Before(m.nextList) {
		return
	}
	m.nextList = m.now.Add(every)
	go func() {
		ctx, cancel := context.WithTimeout(m.ctx, every)
		defer cancel()
		rooms, err := netcode.List(ctx, m.Server, play.Options(""))
		m.rooms.Store(&roomList{rooms, err})
	}()
}

// addList always takes the same height, so that the buttons above it stay under the pointer.
func (m *menu) addList(p *ui.Panel) {
	const pageSize = 3
	var rooms []signaling.Listing
	heading := "Looking for public rooms…"
	if m.Server == "" {
		heading = "No server is set: paste a whole link."
	}
	if list := m.rooms.Load(); list != nil {
		rooms = slices.DeleteFunc(slices.Clone(list.rooms), func(r signaling.Listing) bool { return !m.Watch && r.Players >= r.Capacity })
		if heading = "Public rooms"; list.err != nil {
			heading = "The server is not answering."
		} else if len(rooms) == 0 {
			heading = "No public rooms just now."
		}
	}
	if m.firstRow >= len(rooms) {
		m.firstRow = 0
	}
	p.Add(ui.Picture{Height: 20, Draw: func(box paint.Rect) {
		font := ui.Note("").Font
		m.canvas.Text(m.canvas.Shorten(heading, box.W, font), box.Centre(), font)
	}})
	blank := ui.Picture{Height: ui.Target, Draw: func(box paint.Rect) { m.canvas.Fill(box, 10, ui.Night.Fade(0.3)) }}
	for row := range pageSize + 1 {
		switch i := m.firstRow + row; {
		case row == pageSize && len(rooms) > pageSize+1:
			p.Add(ui.Button{Label: "More rooms", Small: true, Do: func() { m.firstRow += pageSize }})
		case i < len(rooms):
			p.Add(m.roomButton(rooms[i]))
		default:
			p.Add(blank)
		}
	}
}

func (m *menu) roomButton(room signaling.Listing) ui.Button {
	detail := fmt.Sprintf("%s · %d of %d", m.canvas.Shorten(cmp.Or(room.Details, "Open"), 110, ui.Note("").Font), room.Players, room.Capacity)
	if room.Locked {
		detail += " · locked"
	}
	return ui.Button{Label: cmp.Or(room.Host, room.Code), Detail: detail, Small: true, Do: func() { m.Room = room.Code; m.join() }}
}
