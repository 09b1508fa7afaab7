//go:build linux

package browser

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func atTop(p point) bool    { return p.Y < -25 }
func atBottom(p point) bool { return p.Y > 25 }
func direct(r report) bool  { return r.Path == "direct" }

// pair starts a match between two pages, in seats 0 and 1.
func pair(c browser, url string) (blue, red page) {
	blue = c.open(url, small)
	blue.fill("Your name", "Blue")
	red = c.open(blue.invite(), small)
	blue.untilPlaying()
	red.untilPlaying()
	return blue, red
}

func TestTwoPagesPlay(t *testing.T) { inEach(t, twoPagesPlay) }

func twoPagesPlay(t *testing.T, c browser) {
	blue, red := pair(c, serve(t))
	blue.until("a direct link", direct)
	red.until("a direct link", direct)

	blue.steer(arrowUp, 0, red, atTop)
	red.steer(keyS, 1, blue, atBottom)
	blue.say("<b>hé</b>  there")
	red.untilNews("Blue: <b>hé</b> there")
	red.key(escape)
	blue.untilPanel("pause")
	blue.key(enter)
	red.untilPlaying()
	requireAgreement(t, blue, red)

	blue.key(escape)
	blue.press("Leave")
	red.untilNews("Blue left")
	red.press("Resume")
	red.until("the bot to take over", func(r report) bool { return !atTop(r.Mallets[0]) })
}

func TestFirefoxPlaysChromium(t *testing.T) {
	blue := launchFirefox(t).open(serve(t), small)
	red := launchChromium(t).browser().open(blue.invite(), small)
	for _, p := range []page{blue, red} {
		p.untilPlaying()
		p.until("a direct link", direct)
	}
	blue.steer(arrowUp, 0, red, atTop)
	red.steer(arrowDown, 1, blue, atBottom)
	requireAgreement(t, blue, red)
}

func TestNativeBotPlaysAPage(t *testing.T) { inEach(t, nativeBotPlaysAPage) }

func nativeBotPlaysAPage(t *testing.T, c browser) {
	// On loopback the bot would offer only loopback addresses, to which Firefox does not link.
	p := c.open(serve(t, "-listen", lanIP+":0"), small)
	bot := demo(t, "bots", "-n", "1", "-players", "2", "-room", p.invite(), "-json")
	p.untilPlaying()
	p.steer(arrowDown, 0, p, atBottom)
	p.until("a direct link", direct)

	assert.Equal(t, botResult{Seat: 1, Frame: 600, Checksum: p.checksum(600), Path: "direct"}, bot.result())
	assert.NoError(t, bot.Wait())
}

func TestReloadReturnsToTheSameSeat(t *testing.T) { inEach(t, reloadReturnsToTheSameSeat) }

func reloadReturnsToTheSameSeat(t *testing.T, c browser) {
	blue, red := pair(c, serve(t))
	for seat, pages := range [][2]page{{blue, red}, {red, blue}} {
		reloader, other := pages[0], pages[1]
		before := reloader.until("some play", func(r report) bool { return r.Confirmed > 60 })
		reloader.reload()
		after := reloader.untilPlaying()
		assert.Equal(t, []int{seat}, after.Local)
		assert.Equal(t, before.Names, after.Names)
		assert.GreaterOrEqual(t, after.Frame, before.Confirmed, "it is the same match")
		reloader.steer(arrowUp, seat, other, atTop)
		reloader.until("a direct link", direct)
		requireAgreement(t, blue, red)
	}
}

func TestOthersPlayOnWhileATabIsHidden(t *testing.T) { inEach(t, othersPlayOnWhileATabIsHidden) }

func othersPlayOnWhileATabIsHidden(t *testing.T, c browser) {
	blue, red := pair(c, serve(t))
	red.until("a direct link", direct)

	red.hide()
	// A tab that has just made a sound is spared for half a minute.
	red.until("the browser to throttle the tab", func(report) bool {
		return eval[bool](red, `async () => {
			let fired = 0
			const timer = setInterval(() => fired++, 10)
			await new Promise(done => setTimeout(done, 3000))
			clearInterval(timer)
			return fired < 10
		}`)
	})

	before := blue.until("word of it", func(r report) bool { return strings.Contains(r.Notice, "is away") })
	began := time.Now()
	after := blue.until("ten seconds of play", func(r report) bool { return r.Confirmed > before.Confirmed+600 })
	t.Logf("600 frames were confirmed in %v", time.Since(began))
	assert.Contains(t, after.Notice, "is away")
	blue.steer(arrowDown, 0, blue, atBottom)
	require.True(t, eval[bool](red, `() => document.hidden`))

	red.activate()
	back := red.until("catching up", func(r report) bool { return playing(r) && r.Frame > after.Confirmed && atBottom(r.Mallets[0]) })
	assert.Equal(t, []int{1}, back.Local)
	red.steer(arrowDown, 1, blue, atBottom)
	requireAgreement(t, blue, red)
}

// The first thing anybody tries is the link in a second tab of the same window.
func TestMatchStartsWhileItsHostIsHiddenAndOutlivesAClosedTab(t *testing.T) {
	inEach(t, matchStartsWhileItsHostIsHiddenAndOutlivesAClosedTab)
}

func matchStartsWhileItsHostIsHiddenAndOutlivesAClosedTab(t *testing.T, c browser) {
	host := c.open(serve(t), small)
	link := host.invite()
	host.hide()
	guest := c.open(link, small)
	guest.until("play", func(r report) bool { return r.Confirmed > 120 })
	host.activate()
	host.untilPlaying()
	host.steer(arrowUp, 0, guest, atTop)
	requireAgreement(t, host, guest)

	host.close()
	stuck := guest.until("word of the wait", func(r report) bool { return strings.HasPrefix(r.Notice, "Waiting for") })
	alone := guest.until("play to go on", func(r report) bool { return r.Confirmed > stuck.Frame+120 })
	assert.Equal(t, alone.Names[0]+" is away. The seat is kept.", alone.Notice)
}

func TestLateJoinerAndSpectator(t *testing.T) { inEach(t, lateJoinerAndSpectator) }

func lateJoinerAndSpectator(t *testing.T, c browser) {
	url := serve(t)
	host := c.open(url, small)
	link := host.invite("Listed for anyone")
	host.press("Start with bots")
	host.until("some play", func(r report) bool { return r.Confirmed > 120 })

	late := c.open(url, small)
	late.press("Join by code")
	code := strings.ToLower(path.Base(link))
	late.fill("Code or link", " "+code[:3]+"-"+code[3:]+" ")
	late.key(enter)
	assert.Equal(t, []int{1}, late.untilPlaying().Local)

	watcher := c.open(url, small)
	watcher.press("Watch")
	watcher.press(host.report().Names[0])
	assert.Empty(t, watcher.until("the match", playing).Local)
	late.steer(arrowUp, 1, watcher, atTop)
	requireAgreement(t, host, late, watcher)

	watcher.look("watching")
	watcher.reload()
	assert.Empty(t, watcher.until("the match", playing).Local, "a spectator comes back as one")
}

func TestQuickMatch(t *testing.T) { inEach(t, quickMatch) }

func quickMatch(t *testing.T, c browser) {
	url := serve(t)
	first, second := c.open(url, small), c.open(url, small)
	first.press("Quick match")
	second.press("Quick match")
	assert.ElementsMatch(t, []int{0, 1}, append(first.untilPlaying().Local, second.untilPlaying().Local...))
	requireAgreement(t, first, second)
}

func TestLockedDoublesWithKick(t *testing.T) { inEach(t, lockedDoublesWithKick) }

func lockedDoublesWithKick(t *testing.T, c browser) {
	host := c.open(serve(t), small)
	host.press("Create a room")
	host.press("Two against two")
	host.fill("None", "sesame")
	host.press("Create")
	link := host.untilPanel("lobby").Invitation

	host.press("Copy link")
	host.press("Chat")
	host.await(`document.activeElement.matches("input")`)
	host.keyDown(control)
	host.key(keyV)
	host.keyUp(control)
	assert.Equal(t, link, eval[string](host, `() => document.activeElement.value`), "the link is on the clipboard")
	host.key(escape)

	guest := c.open(link+"?name=Guest", small)
	guest.untilPanel("error: This room is locked")
	guest.look("password")
	guest.fill("Ask the host", "sesame")
	guest.key(enter)
	guest.untilPanel("lobby")
	demo(t, "bots", "-n", "2", "-room", link, "-password", "sesame", "-frames", "100000")
	full := host.until("four players", func(r report) bool { return r.Names[3] != "" })
	assert.NotContains(t, full.Buttons, "Start", "the guest is not ready")
	assert.Equal(t, []string{"Waiting for Guest to be ready."}, host.until("the bots", func(r report) bool {
		return len(r.Notes) == 1 && !strings.Contains(r.Notes[0], "Bot")
	}).Notes)
	guest.press("Ready")
	host.until("all to be ready", func(r report) bool { return r.Buttons["Start"] != point{} })
	host.press("Start")
	assert.Len(t, guest.untilPlaying().Mallets, 4)
	requireAgreement(t, host, guest)

	host.key(escape)
	host.press("Guest")
	host.press("Guest")
	guest.untilPanel("error: The host removed you")
}

func TestBadLinkCausesRollbacksButNoDesync(t *testing.T) {
	inEach(t, badLinkCausesRollbacksButNoDesync)
}

func badLinkCausesRollbacksButNoDesync(t *testing.T, c browser) {
	p := c.open(serve(t, "-link", "far"), small)
	p.run(`() => {
		const start = AudioBufferSourceNode.prototype.start
		window.sounds = 0
		AudioBufferSourceNode.prototype.start = function () {
			if (this.buffer.getChannelData(0).some(sample => sample > 0.1)) sounds++
			start.call(this)
		}
	}`)
	p.press("Play the bot")
	p.until("sounds", func(report) bool { return eval[int](p, `() => sounds`) >= 3 })
	p.until("rollbacks", func(r report) bool { return r.Rollbacks > 5 && r.Confirmed > 240 })
	p.key(keyL)
	r := p.report()
	assert.Contains(t, r.Buttons, "Link: awful")
	assert.Zero(t, r.Desyncs)
}

func TestKeyboardTouchAndGamepadEachSteer(t *testing.T) { inEach(t, keyboardTouchAndGamepadEachSteer) }

func keyboardTouchAndGamepadEachSteer(t *testing.T, c browser) {
	url := serve(t)
	p := c.open(url, small)
	p.press("Share a keyboard")
	p.untilPlaying()
	p.steer(keyW, 0, p, atTop)
	p.steer(arrowDown, 1, p, atBottom)
	assert.True(t, atTop(p.report().Mallets[0]), "each has their own keys")

	// There is no gamepad to plug in, so the browser's list of them is replaced.
	p.run(`() => {
		const pad = {id: "pad", index: 0, connected: true, mapping: "standard", axes: [0, 1, 0, 0], buttons: Array(17).fill({pressed: false, value: 0})}
		navigator.getGamepads = () => [pad]
	}`)
	p.until("the stick to steer", func(r report) bool { return atBottom(r.Mallets[0]) })
	p.close()

	p = c.open(url, small)
	p.press("Play the bot")
	p.untilPlaying()
	p.moveMouse(point{150, 50})
	p.until("the mouse to steer", func(r report) bool { return atTop(r.Mallets[0]) })
	p.close()

	p = c.open(url, phone)
	p.press("Play the bot")
	p.untilPlaying()
	p.putFinger(point{360, 500})
	p.until("a finger to steer", func(r report) bool { return atBottom(r.Mallets[0]) && r.Mallets[0].X > -55 })
}

func TestPageRecordsAndViewerScrubs(t *testing.T) { inEach(t, pageRecordsAndViewerScrubs) }

func pageRecordsAndViewerScrubs(t *testing.T, c browser) {
	file := filepath.Join(t.TempDir(), "game.replay")
	p := c.open(serve(t, "-record", file), small)
	p.press("Play the bot")
	p.until("some play", func(r report) bool { return r.Confirmed > 400 })
	p.key(escape)
	p.press("Leave")
	p.until("the recording to end", func(r report) bool { return r.Buttons["Replay last game"] != point{} })
	p.close()
	require.FileExists(t, file)
	var frames int
	_, err := fmt.Sscanf(strings.TrimPrefix(demo(t, "replay", "-verify", file).line(), file), ": ok, %d frames", &frames)
	require.NoError(t, err)
	require.Greater(t, frames, 400)

	viewer := c.open(serve(t, "replay", file), small)
	viewer.press("Pause")
	middle := viewer.report().Buttons["Play"]
	viewer.tap(point{middle.X, middle.Y - 49})
	assert.InDelta(t, frames/2, viewer.report().Frame, 5)
	viewer.reload()
	viewer.until("the replay again", func(r report) bool { return r.Scene == "replay" })
}
