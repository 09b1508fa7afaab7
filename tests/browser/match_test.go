//go:build linux

package browser

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func atTop(p point) bool    { return p.Y < -25 }
func atBottom(p point) bool { return p.Y > 25 }
func direct(r report) bool  { return r.Path == "direct" }

// pair starts a match between two pages, in seats 0 and 1.
func pair(c chromium, url string) (blue, red page) {
	blue = c.open(url, small)
	blue.fill("Your name", "Blue")
	red = c.open(blue.invite(), small)
	blue.untilPlaying()
	red.untilPlaying()
	return blue, red
}

func TestTwoPagesPlay(t *testing.T) {
	blue, red := pair(launch(t), serve(t))
	blue.until("a direct link", direct)
	red.until("a direct link", direct)

	blue.steer(input.ArrowUp, 0, red, atTop)
	red.steer(input.KeyS, 1, blue, atBottom)
	blue.say("<b>hé</b>  there")
	red.untilNews("Blue: <b>hé</b> there")
	red.key(input.Escape)
	blue.untilPanel("pause")
	blue.key(input.Enter)
	red.untilPlaying()
	requireAgreement(t, blue, red)

	blue.key(input.Escape)
	blue.press("Leave")
	red.untilNews("Blue left")
	red.press("Resume")
	red.until("the bot to take over", func(r report) bool { return !atTop(r.Mallets[0]) })
}

func TestNativeBotPlaysAPage(t *testing.T) {
	p := launch(t).open(serve(t), small)
	bot := demo(t, "bots", "-n", "1", "-players", "2", "-room", p.invite(), "-json")
	p.untilPlaying()
	p.steer(input.ArrowDown, 0, p, atBottom)
	p.until("a direct link", direct)

	assert.Equal(t, botResult{Seat: 1, Frame: 600, Checksum: p.checksum(600), Path: "direct"}, bot.result())
	assert.NoError(t, bot.Wait())
}

func TestReloadReturnsToTheSameSeat(t *testing.T) {
	blue, red := pair(launch(t), serve(t))
	for seat, pages := range [][2]page{{blue, red}, {red, blue}} {
		reloader, other := pages[0], pages[1]
		before := reloader.until("some play", func(r report) bool { return r.Confirmed > 60 })
		reloader.MustReload()
		after := reloader.untilPlaying()
		assert.Equal(t, []int{seat}, after.Local)
		assert.Equal(t, before.Names, after.Names)
		assert.GreaterOrEqual(t, after.Frame, before.Confirmed, "it is the same match")
		reloader.steer(input.ArrowUp, seat, other, atTop)
		reloader.until("a direct link", direct)
		requireAgreement(t, blue, red)
	}
}

func TestOthersPlayOnWhileATabIsHidden(t *testing.T) {
	c := launch(t)
	blue, red := pair(c, serve(t))
	red.until("a direct link", direct)

	red.hide()
	// A tab that has just made a sound is spared for half a minute.
	red.until("Chromium to throttle the tab", func(report) bool {
		return red.MustEval(`async () => {
			let fired = 0
			const timer = setInterval(() => fired++, 10)
			await new Promise(done => setTimeout(done, 3000))
			clearInterval(timer)
			return fired < 10
		}`).Bool()
	})

	before := blue.until("word of it", func(r report) bool { return strings.Contains(r.Notice, "is away") })
	began := time.Now()
	after := blue.until("ten seconds of play", func(r report) bool { return r.Confirmed > before.Confirmed+600 })
	t.Logf("600 frames were confirmed in %v", time.Since(began))
	assert.Contains(t, after.Notice, "is away")
	blue.steer(input.ArrowDown, 0, blue, atBottom)
	require.True(t, red.MustEval(`() => document.hidden`).Bool())

	red.MustActivate()
	back := red.until("catching up", func(r report) bool { return playing(r) && r.Frame > after.Confirmed && atBottom(r.Mallets[0]) })
	assert.Equal(t, []int{1}, back.Local)
	red.steer(input.ArrowDown, 1, blue, atBottom)
	requireAgreement(t, blue, red)
}

// The first thing anybody tries is the link in a second tab of the same window.
func TestMatchStartsWhileItsHostIsHiddenAndOutlivesAClosedTab(t *testing.T) {
	c := launch(t)
	host := c.open(serve(t), small)
	link := host.invite()
	host.hide()
	guest := c.open(link, small)
	guest.until("play", func(r report) bool { return r.Confirmed > 120 })
	host.MustActivate()
	host.untilPlaying()
	host.steer(input.ArrowUp, 0, guest, atTop)
	requireAgreement(t, host, guest)

	host.MustClose()
	stuck := guest.until("word of the wait", func(r report) bool { return strings.HasPrefix(r.Notice, "Waiting for") })
	alone := guest.until("play to go on", func(r report) bool { return r.Confirmed > stuck.Frame+120 })
	assert.Equal(t, alone.Names[0]+" is away. The seat is kept.", alone.Notice)
}

func TestLateJoinerAndSpectator(t *testing.T) {
	c, url := launch(t), serve(t)
	host := c.open(url, small)
	link := host.invite("Listed for anyone")
	host.press("Start with bots")
	host.until("some play", func(r report) bool { return r.Confirmed > 120 })

	late := c.open(url, small)
	late.press("Join by code")
	code := strings.ToLower(path.Base(link))
	late.fill("Code or link", " "+code[:3]+"-"+code[3:]+" ")
	late.key(input.Enter)
	assert.Equal(t, []int{1}, late.untilPlaying().Local)

	watcher := c.open(url, small)
	watcher.press("Watch")
	watcher.press(host.report().Names[0])
	assert.Empty(t, watcher.until("the match", playing).Local)
	late.steer(input.ArrowUp, 1, watcher, atTop)
	requireAgreement(t, host, late, watcher)

	watcher.look("watching")
	watcher.MustReload()
	assert.Empty(t, watcher.until("the match", playing).Local, "a spectator comes back as one")
}

func TestQuickMatch(t *testing.T) {
	c, url := launch(t), serve(t)
	first, second := c.open(url, small), c.open(url, small)
	first.press("Quick match")
	second.press("Quick match")
	assert.ElementsMatch(t, []int{0, 1}, append(first.untilPlaying().Local, second.untilPlaying().Local...))
	requireAgreement(t, first, second)
}

func TestLockedDoublesWithKick(t *testing.T) {
	c := launch(t)
	host := c.open(serve(t), small)
	host.press("Create a room")
	host.press("Two against two")
	host.fill("None", "sesame")
	host.press("Create")
	link := host.untilPanel("lobby").Invitation

	host.press("Copy link")
	host.press("Chat")
	host.MustElement("input:focus")
	host.KeyActions().Press(input.ControlLeft).Type(input.KeyV).MustDo()
	assert.Equal(t, link, host.MustElement("input:focus").MustText(), "the link is on the clipboard")
	host.key(input.Escape)

	guest := c.open(link+"?name=Guest", small)
	guest.untilPanel("error: This room is locked")
	guest.look("password")
	guest.fill("Ask the host", "sesame")
	guest.key(input.Enter)
	guest.untilPanel("lobby")
	demo(t, "bots", "-n", "2", "-room", link, "-password", "sesame", "-frames", "100000")
	full := host.until("four players", func(r report) bool { return r.Names[3] != "" })
	assert.NotContains(t, full.Buttons, "Start", "the guest is not ready")
	guest.press("Ready")
	host.until("all to be ready", func(r report) bool { return r.Buttons["Start"] != point{} })
	host.press("Start")
	assert.Len(t, guest.untilPlaying().Mallets, 4)
	requireAgreement(t, host, guest)

	host.key(input.Escape)
	host.press("Guest")
	host.press("Guest")
	guest.untilPanel("error: The host removed you")
}

func TestBadLinkCausesRollbacksButNoDesync(t *testing.T) {
	p := launch(t).open(serve(t, "-link", "far"), small)
	p.MustEval(`() => {
		const start = AudioBufferSourceNode.prototype.start
		window.sounds = 0
		AudioBufferSourceNode.prototype.start = function () {
			if (this.buffer.getChannelData(0).some(sample => sample > 0.1)) sounds++
			start.call(this)
		}
	}`)
	p.press("Play the bot")
	p.until("sounds", func(report) bool { return p.MustEval(`() => sounds`).Int() >= 3 })
	p.until("rollbacks", func(r report) bool { return r.Rollbacks > 5 && r.Confirmed > 240 })
	p.key(input.KeyL)
	r := p.report()
	assert.Contains(t, r.Buttons, "Link: awful")
	assert.Zero(t, r.Desyncs)
}

func TestKeyboardTouchAndGamepadEachSteer(t *testing.T) {
	c, url := launch(t), serve(t)
	p := c.open(url, small)
	p.press("Share a keyboard")
	p.untilPlaying()
	p.steer(input.KeyW, 0, p, atTop)
	p.steer(input.ArrowDown, 1, p, atBottom)
	assert.True(t, atTop(p.report().Mallets[0]), "each has their own keys")

	// There is no gamepad to plug in, so the browser's list of them is replaced.
	p.MustEval(`() => {
		const pad = {id: "pad", index: 0, connected: true, mapping: "standard", axes: [0, 1, 0, 0], buttons: Array(17).fill({pressed: false, value: 0})}
		navigator.getGamepads = () => [pad]
	}`)
	p.until("the stick to steer", func(r report) bool { return atBottom(r.Mallets[0]) })
	p.MustClose()

	p = c.open(url, small)
	p.press("Play the bot")
	p.untilPlaying()
	p.Mouse.MustMoveTo(150, 50)
	p.until("the mouse to steer", func(r report) bool { return atTop(r.Mallets[0]) })
	p.MustClose()

	p = c.open(url, phone)
	p.press("Play the bot")
	p.untilPlaying()
	p.Touch.MustStart(finger(360, 500))
	p.until("a finger to steer", func(r report) bool { return atBottom(r.Mallets[0]) && r.Mallets[0].X > -55 })
}

func TestPageRecordsAndViewerScrubs(t *testing.T) {
	c, file := launch(t), filepath.Join(t.TempDir(), "game.replay")
	p := c.open(serve(t, "-record", file), small)
	p.press("Play the bot")
	p.until("some play", func(r report) bool { return r.Confirmed > 400 })
	p.key(input.Escape)
	p.press("Leave")
	p.until("the recording to end", func(r report) bool { return r.Buttons["Replay last game"] != point{} })
	p.MustClose()
	require.FileExists(t, file)
	var frames int
	_, err := fmt.Sscanf(strings.TrimPrefix(demo(t, "replay", "-verify", file).line(), file), ": ok, %d frames", &frames)
	require.NoError(t, err)
	require.Greater(t, frames, 400)

	viewer := c.open(serve(t, "replay", file), small)
	viewer.press("Pause")
	middle := viewer.report().Buttons["Play"]
	viewer.tap(point{middle.X, middle.Y - 24})
	assert.InDelta(t, frames/2, viewer.report().Frame, 5)
}
