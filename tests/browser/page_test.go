//go:build linux

package browser

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/launcher/flags"
	"github.com/go-rod/rod/lib/proto"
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

type chromium struct {
	*rod.Browser
	t testing.TB
}

func launch(t testing.TB) chromium {
	binary, err := exec.LookPath("chromium")
	require.NoError(t, err)
	l := launcher.New().Bin(binary).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("enable-unsafe-swiftshader").Set("disable-component-update").Set("disable-quic")
	// Test drivers switch throttling off, which would hide what happens to a real hidden tab.
	for _, name := range []flags.Flag{"disable-background-timer-throttling", "disable-backgrounding-occluded-windows", "disable-renderer-backgrounding"} {
		l.Delete(name)
	}
	control, err := l.Launch()
	require.NoError(t, err)
	t.Cleanup(func() {
		l.Kill()
		l.Cleanup()
	})
	browser := rod.New().ControlURL(control).NoDefaultDevice()
	require.NoError(t, browser.Connect())
	return chromium{browser.WithPanic(func(err any) { t.Fatal(err) }), t}
}

// page is the game in a window of its own.
type page struct {
	*rod.Page
	t testing.TB
	device
}

func (c chromium) blank(d device) page {
	target, err := proto.TargetCreateTarget{URL: "about:blank", NewWindow: true, BrowserContextID: c.BrowserContextID}.Call(c)
	require.NoError(c.t, err)
	p := page{Page: c.MustPageFromTargetID(target.TargetID), t: c.t}
	p.become(d)
	return p
}

func (c chromium) open(url string, d device) page {
	p := c.blank(d)
	p.MustNavigate(url)
	p.until("the game to load", func(r report) bool { return r.Panel != "" || len(r.Buttons) > 0 })
	return p
}

func (p *page) become(d device) {
	p.device = d
	p.MustSetViewport(d.width, d.height, d.density, d.touch)
	require.NoError(p.t, proto.EmulationSetTouchEmulationEnabled{Enabled: d.touch}.Call(p))
}

type point struct{ X, Y float64 }

// report is what the page's hockey.report() returns.
type report struct {
	Scene, Panel                    string
	Buttons                         map[string]point
	Phase, Path, Invitation, Notice string
	Round, Frame, Confirmed         int
	Rollbacks, Desyncs              int
	Local                           []int
	Names, News                     []string
	Mallets                         []point
	Score                           [2]int
	Paused                          bool
}

func (p page) report() (r report) {
	if result, err := p.Eval(`() => window.hockey?.report() ?? {}`); err == nil { // it fails during a reload
		require.NoError(p.t, result.Value.Unmarshal(&r))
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

func playing(r report) bool { return strings.EqualFold(r.Phase, "running") && r.Panel == "" }

func (p page) untilNews(line string) {
	p.t.Helper()
	p.until(line, func(r report) bool { return slices.Contains(r.News, line) })
}

// drawn waits until the game has acted on what was just done to it, and shown that.
func (p page) drawn() {
	p.MustEval(`async () => { for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame) }`)
}

// press clicks or taps the button whose label starts so.
func (p page) press(label string) {
	p.t.Helper()
	var at point
	p.until("button "+label, func(r report) (found bool) {
		if at, found = r.Buttons[label]; found {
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
		p.Touch.MustTap(at.X, at.Y)
	} else {
		p.Mouse.MustMoveTo(at.X, at.Y).MustClick(proto.InputMouseButtonLeft)
	}
	p.drawn()
}

func (p page) key(key input.Key) {
	p.Keyboard.MustType(key)
	p.drawn()
}

// fill types into the field that shows that hint.
func (p page) fill(hint, text string) {
	field := p.MustElement(fmt.Sprintf("input[placeholder=%q]", hint))
	at := field.MustShape().OnePointInside()
	p.tap(point{at.X, at.Y})
	field.MustSelectAllText()
	p.MustInsertText(text)
	p.drawn()
}

func (p page) say(text string) {
	p.press("Chat")
	p.fill("Say something, then Enter", text)
	p.key(input.Enter)
}

// steer holds a key until the watcher sees the seat's mallet where it should be.
func (p page) steer(key input.Key, seat int, watcher page, arrived func(point) bool) {
	p.t.Helper()
	require.NoError(p.t, p.Keyboard.Press(key))
	watcher.until("the mallet to move", func(r report) bool { return seat < len(r.Mallets) && arrived(r.Mallets[seat]) })
	require.NoError(p.t, p.Keyboard.Release(key))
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
	p.MustEval(`() => { open("about:blank", "", "noopener") }`)
	p.MustWait(`() => document.hidden`)
}

func (p page) checksum(frame int) (sum string) {
	p.t.Helper()
	p.until(fmt.Sprint("the checksum of frame ", frame), func(report) bool {
		sum = p.MustEval(`frame => hockey.checksum(frame)`, frame).Str()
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
		p.MustScreenshot(filepath.Join(*screenshots, fmt.Sprintf("%s-%s.png", p.name, name)))
	}
}

func finger(x, y float64) *proto.InputTouchPoint { return &proto.InputTouchPoint{X: x, Y: y} }
