//go:build js || desktop

// Package screen is the demo as the player sees it: the menu, a match and the replay viewer.
package screen

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/instep-netcode/instep/demo/internal/host"
	"github.com/instep-netcode/instep/demo/internal/paint"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/demo/internal/sound"
	"github.com/instep-netcode/instep/demo/internal/ui"
)

// Options say how the game starts.
type Options struct {
	Server string // the signaling server's URL, or empty if none is set
	Page   string // this page's address, if the server is not the one that serves it
	Link   string // simulated conditions, as netsim.Parse reads them
	Replay []byte // a recording to open in place of the menu
	Visit
	// Record, if set, returns where to write each match's recording.
	Record func() io.WriteCloser
	// Remember, if set, is told of each change to the visit, so that a reload can resume it.
	Remember func(Visit)
	// RememberReplay, if set, is told of the recording on the screen, and of nil when it is left.
	RememberReplay func([]byte)
	// Closed, if set, returns the visits of tabs that were closed while they had a seat.
	Closed func() []Visit
}

// Visit is who is playing, and where.
type Visit struct {
	Name     string
	Room     string // a code or an invitation; empty in the menu
	Password string
	Watch    bool
	Doubles  bool // two against two
	Muted    bool

	Secret string // holds the seat in Room
	Saved  string // in base 64, a match that nobody else has
	Shared bool   // that match is of two players at this machine
}

// scene is one of the game's screens. Each tick calls update, then panel and bar.
type scene interface {
	update()
	panel() ui.Panel
	bar() ui.Row
	draw()
	overlay() // draws above the panel
	close()
}

// App is the game.
type App struct {
	ctx context.Context
	Options
	remembered Visit
	again      func() // repeats the last attempt to start a match

	canvas   *paint.Canvas
	bounds   paint.Rect // in the canvas's units
	backdrop backdrop
	speaker  *sound.Speaker
	input    host.Input
	editor   host.Editor
	dialog   ui.Layer
	toolbar  ui.Layer

	now     time.Time
	elapsed time.Duration // since the last tick
	scene   scene

	closing  sync.WaitGroup         // matches that are saying goodbye
	lastGame atomic.Pointer[[]byte] // the recording of the last match left
}

// New returns the game, which ends with the context.
func New(ctx context.Context, options Options) (*App, error) {
	canvas, err := paint.NewCanvas()
	if err != nil {
		return nil, err
	}
	a := &App{ctx: ctx, Options: options, canvas: canvas, speaker: sound.NewSpeaker(), now: time.Now()}
	named := a.Name != ""
	a.Name = cmp.Or(a.Name, play.Nickname())
	a.scene, a.again = newMenu(a), func() { a.open(named) }
	if _, err := conditions(a.Link); err != nil {
		a.Link = ""
		a.fail(fmt.Errorf("%w: %w", play.ErrBadLink, err))
	} else {
		a.open(named)
	}
	return a, nil
}

// open goes to where the options lead. Somebody who follows an invitation is first asked for a name.
func (a *App) open(named bool) {
	switch {
	case a.Replay != nil:
		a.view(a.Replay)
	case a.Room != "" && !named && !a.Watch && a.closedVisit().Secret == "":
		m := newMenu(a)
		m.page = m.welcome
		a.show(m)
	case a.Room != "":
		a.join()
	case a.Saved != "" && a.Shared:
		a.shareKeyboard()
	case a.Saved != "":
		a.practise()
	default:
		a.toMenu()
	}
}

// Run plays until the window closes, and then leaves any match properly.
func (a *App) Run() error {
	ebiten.SetWindowTitle("Air Hockey · Instep")
	ebiten.SetWindowSize(1120, 660)
	ebiten.SetWindowSizeLimits(320, 320, -1, -1)
	ebiten.SetWindowResizingMode(ebiten.WindowResizingModeEnabled)
	ebiten.SetTPS(ebiten.SyncWithFPS) // the match keeps its own time
	ebiten.SetScreenClearedEveryFrame(false)
	err := ebiten.RunGame(a)
	a.scene.close()
	a.closing.Wait()
	return err
}

func (a *App) show(next scene) {
	a.scene.close()
	a.scene = next
}

func (a *App) toMenu() {
	a.Password = ""
	a.forgetMatch()
	a.show(newMenu(a))
}

func (a *App) forgetMatch() { a.Room, a.Secret, a.Saved = "", "", "" }

func (a *App) sound(s sound.Sound, volume float64) {
	if !a.Muted {
		a.speaker.Play(s, volume)
	}
}

func (a *App) soundButton() ui.Button {
	label := "Sound on"
	if a.Muted {
		label = "Sound off"
	}
	return ui.Button{Label: label, Do: func() { a.Muted = !a.Muted }}
}

func (a *App) upright() bool { return a.bounds.H > a.bounds.W }

// The strips above and below the table.
const (
	headHeight = 52
	footHeight = ui.Target + 10
)

// field returns the space between those strips.
func (a *App) field() paint.Rect {
	return paint.Box(6, headHeight, a.bounds.W-12, a.bounds.H-headHeight-footHeight)
}

// Layout picks a scale at which the menus fit, on a phone as on a monitor. A unit
// is no smaller than the window's own pixel, unless the window is smaller than any phone.
func (a *App) Layout(width, height int) (int, int) {
	w, h := max(float64(width)*host.Density(), 1), max(float64(height)*host.Density(), 1)
	a.canvas.Scale = max(min(w/780, h/500), min(w/380, h/660), min(host.Density(), w/300, h/300))
	a.bounds = paint.Box(0, 0, w/a.canvas.Scale, h/a.canvas.Scale)
	return int(w), int(h)
}

// Update implements ebiten.Game.
func (a *App) Update() error {
	if a.ctx.Err() != nil {
		return ebiten.Termination
	}
	now := time.Now()
	a.now, a.elapsed = now, min(now.Sub(a.now), time.Second/4)
	a.input.Read(a.canvas.Scale)
	a.openDropped()

	// The player acts on what was on the screen, which is the last tick's layout.
	a.editor.Update(a.dialog.Fields(a.canvas), &a.input, a.canvas.Scale)
	if do := a.choice(); do != nil {
		do()
		a.sound(sound.Click, 0.4)
		a.input.Keys, a.input.Taps = nil, nil
	}
	a.scene.update()
	bar, free := a.scene.bar(), a.bounds
	if len(bar) > 0 {
		free.H -= footHeight
	}
	a.dialog.Show(a.canvas, a.scene.panel(), free)
	width := min(float64(len(bar))*132, a.bounds.W-16)
	a.toolbar.ShowBar(a.canvas, bar, paint.Box((a.bounds.W-width)/2, a.bounds.H-footHeight+5, width, 0))

	if a.Visit != a.remembered && a.Remember != nil {
		a.remembered = a.Visit
		a.Remember(a.Visit)
	}
	return nil
}

func (a *App) choice() func() {
	if do := a.dialog.Point(&a.input, false); do != nil {
		return do
	}
	typing := a.dialog.Typing()
	if do := a.dialog.Navigate(&a.input); do != nil {
		return do
	}
	return a.toolbar.Point(&a.input, !typing)
}

// openDropped views a recording that was dropped on the menu.
func (a *App) openDropped() {
	files := ebiten.DroppedFiles()
	if _, inMatch := a.scene.(*game); files == nil || inMatch {
		return
	}
	if entries, err := fs.ReadDir(files, "."); err == nil && len(entries) > 0 {
		if data, err := fs.ReadFile(files, entries[0].Name()); err != nil {
			a.fail(fmt.Errorf("%w: %w", play.ErrRecording, err))
		} else {
			a.view(data)
		}
	}
}

// Draw implements ebiten.Game.
func (a *App) Draw(screen *ebiten.Image) {
	a.canvas.Target = screen
	a.scene.draw()
	a.dialog.Draw(a.canvas, a.bounds)
	a.editor.Draw(a.canvas)
	a.scene.overlay()
	a.toolbar.Draw(a.canvas, a.bounds)
}
