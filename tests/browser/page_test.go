//go:build linux

package browser

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var screenshots = flag.String("screenshots", "", "save pictures of the screens in this folder")

// patience is generous because rendering is in software, on machines that may be busy.
const patience = 90 * time.Second

type device struct {
	name          string
	width, height int
	density       float64
	touch         bool
}

var (
	small    = device{"small", 520, 330, 1, false} // quick to draw
	desktop  = device{"desktop", 1280, 720, 1, false}
	phone    = device{"phone", 390, 720, 1.5, true}
	sideways = device{"sideways", 800, 360, 1.5, true}
)

// page is the game in a window of its own.
type page struct {
	driver
	t testing.TB
	device
}

func (c browser) blank(d device) page {
	p := page{driver: c.newWindow(), t: c.t}
	p.become(d)
	return p
}

// load stops at the game's first screen.
func (c browser) load(url string, d device) page {
	p := c.blank(d)
	p.navigate(url)
	p.until("the game to load", func(r report) bool { return r.Panel != "" || len(r.Buttons) > 0 })
	return p
}

// open also accepts an invitation, under the name that the game suggests.
func (c browser) open(url string, d device) page {
	p := c.load(url, d)
	if p.report().Panel == "welcome" {
		p.press("Join")
	}
	return p
}

func (p *page) become(d device) {
	p.device = d
	p.emulate(d)
}

// eval returns the result of a JavaScript function.
func eval[T any](p page, function string) (value T) {
	p.t.Helper()
	result, err := p.call(function)
	require.NoError(p.t, err)
	require.NoError(p.t, json.Unmarshal(result, &value))
	return value
}

func (p page) run(function string) { eval[json.RawMessage](p, function) }

// await waits until a JavaScript expression is true.
func (p page) await(expression string) {
	p.t.Helper()
	p.until(expression, func(report) bool {
		result, err := p.call("() => Boolean(" + expression + ")") // it fails while the page is being replaced
		return err == nil && string(result) == "true"
	})
}

type (
	point struct{ X, Y float64 }
	box   struct{ X, Y, W, H float64 }
)

// report is what the page's hockey.report() returns.
type report struct {
	LeastButton                     float64
	Card, Table                     box
	Scene, Panel, Focus             string
	Buttons                         map[string]point
	Phase, Path, Invitation, Notice string
	Round, Frame, Confirmed         int
	Rollbacks, Desyncs              int
	Local                           []int
	Names, News, Notes              []string
	Mallets                         []point
	Score                           [2]int
	Paused, QRCode                  bool
}

func (p page) report() (r report) {
	result, err := p.call(`() => window.hockey?.report() ?? {}`)
	if err == nil { // it fails during a reload
		require.NoError(p.t, json.Unmarshal(result, &r))
	}
	return r
}

func (p page) until(what string, holds func(report) bool) report {
	p.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		r := p.report()
		if holds(r) {
			return r
		}
		if time.Now().After(deadline) {
			p.shoot("failure")
			p.t.Fatalf("gave up waiting for %s: %+v", what, r)
		}
	}
}

func (p page) untilPanel(name string) report {
	p.t.Helper()
	return p.until(fmt.Sprintf("panel %q", name), func(r report) bool { return r.Panel == name })
}

func (p page) untilPlaying() report {
	p.t.Helper()
	return p.until("play", func(r report) bool { return playing(r) && len(r.Local) > 0 })
}

func playing(r report) bool {
	return strings.EqualFold(r.Phase, "running") && r.Panel == "" && !r.Paused
}

func (p page) untilNotice(start string) report {
	p.t.Helper()
	return p.until(start, func(r report) bool { return strings.HasPrefix(r.Notice, start) })
}

func (p page) untilNews(line string) {
	p.t.Helper()
	p.until(line, func(r report) bool { return slices.Contains(r.News, line) })
}

// drawn waits until the game has acted on what was just done to it, and shown that.
func (p page) drawn() {
	p.run(`async () => { for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame) }`)
}

// press clicks or taps the button whose label starts so.
func (p page) press(label string) {
	p.t.Helper()
	var at point
	p.until("button "+label, func(r report) (found bool) {
		at, found = r.Buttons[label]
		if found {
			return true
		}
		for name, place := range r.Buttons {
			if strings.HasPrefix(name, label) {
				at, found = place, true
			}
		}
		return found
	})
	p.tap(at)
}

func (p page) tap(at point) {
	if p.touch {
		p.putFinger(at)
		p.liftFinger()
	} else {
		p.moveMouse(at)
		p.click()
	}
	p.drawn()
}

func (p page) key(k key) {
	p.keyDown(k)
	p.keyUp(k)
	p.drawn()
}

// fill types into the field that shows that hint.
func (p page) fill(hint, text string) {
	field := fmt.Sprintf("document.querySelector('input[placeholder=%q]')", hint)
	p.await(field)
	p.tap(eval[point](p, `() => {
		const box = `+field+`.getBoundingClientRect()
		return {X: box.x + box.width/2, Y: box.y + box.height/2}
	}`))
	p.run("() => " + field + ".select()")
	p.insert(text)
	p.drawn()
}

func (p page) say(text string) {
	p.press("Chat")
	p.fill("Say something, then Enter", text)
	p.key(enter)
}

// steer holds a key until the watcher sees the seat's mallet where it should be.
func (p page) steer(k key, seat int, watcher page, arrived func(point) bool) {
	p.t.Helper()
	p.keyDown(k)
	watcher.until("the mallet to move", func(r report) bool { return seat < len(r.Mallets) && arrived(r.Mallets[seat]) })
	p.keyUp(k)
}

// invite creates a room, and returns its link.
func (p page) invite(choices ...string) string {
	for _, label := range slices.Concat([]string{"Create a room"}, choices, []string{"Create"}) {
		p.press(label)
	}
	return p.untilPanel("lobby").Invitation
}

// hide covers the page with a new tab.
func (p page) hide() {
	p.run(`() => { open("about:blank", "", "noopener") }`)
	p.await("document.hidden")
}

func (p page) checksum(frame int) (sum string) {
	p.t.Helper()
	p.until(fmt.Sprint("the checksum of frame ", frame), func(report) bool {
		sum = eval[string](p, fmt.Sprintf("() => hockey.checksum(%d)", frame))
		return sum != ""
	})
	return sum
}

// requireAgreement compares the pages on a frame that none has reached yet.
func requireAgreement(t testing.TB, pages ...page) {
	t.Helper()
	frame := 0
	for _, p := range pages {
		frame = max(frame, p.report().Frame+60)
	}
	want := pages[0].checksum(frame)
	for _, p := range pages {
		require.Equal(t, want, p.checksum(frame), "frame %d", frame)
		require.Zero(t, p.report().Desyncs)
	}
}

func (p page) shoot(name string) {
	if *screenshots != "" {
		file := fmt.Sprintf("%s-%s-%s.png", path.Base(p.t.Name()), p.name, name)
		require.NoError(p.t, os.WriteFile(filepath.Join(*screenshots, file), p.screenshot(), 0o644))
	}
}
