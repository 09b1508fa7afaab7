//go:build linux

package browser

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Most of these tests are of the demo's own code, which is the same in every browser, so they run in one.

// withoutWebRTC leaves a page no path but the server's WebSocket.
const withoutWebRTC = `() => {
	window.RTCPeerConnection = class extends RTCPeerConnection {
		constructor() { super({iceTransportPolicy: "relay"}) }
		setConfiguration() {}
	}
}`

func TestRestartOfTheDemosServer(t *testing.T) {
	for _, path := range []string{"direct", "server"} {
		t.Run(path, func(t *testing.T) {
			server := demo(t, "-open=false")
			address, err := url.Parse(server.line())
			require.NoError(t, err)
			c := launchChromium(t).browser()
			blue := c.open(address.String(), small)
			if path == "server" {
				blue.run(withoutWebRTC)
			}
			pages := []page{blue, c.open(blue.invite(), small)}
			for _, p := range pages {
				p.until("play on that path", func(r report) bool { return playing(r) && r.Path == path })
			}

			require.NoError(t, server.Process.Kill())
			_ = server.Wait() // for its port
			blue.untilNotice(map[string]string{"direct": "Reconnecting to the room's server", "server": "You are cut off"}[path])
			serve(t, "-listen", address.Host)

			if path == "server" {
				for _, p := range pages {
					p.untilPanel("error: The room has gone")
				}
				blue.press("New room")
				blue.press("Create")
				blue.untilPanel("lobby")
				return
			}
			for _, p := range pages {
				p.untilNotice("The room has gone")
			}
			requireAgreement(t, pages...)
			blue.key(escape)
			assert.NotContains(t, blue.untilPanel("pause").Buttons, "Copy link", "the link is dead")
		})
	}
}

func TestGameAgainstTheBotPausesWhileHiddenAndOutlivesAReload(t *testing.T) {
	p := launchChromium(t).browser().open(serve(t)+"?link=dialup", small)
	p.untilPanel("error: That is not a link")
	p.press("Go on without it")
	p.keyDown(shift)
	p.key(tab)
	p.keyUp(shift)
	assert.Equal(t, "Two against two", p.report().Focus, "the button before Play the bot")
	p.press("Sound on")
	p.press("Two against two")
	p.press("Play the bot")
	p.until("some play", func(r report) bool { return r.Confirmed > 150 })

	p.hide()
	hidden := p.report()
	p.run(`() => new Promise(done => setTimeout(done, 3000))`)
	p.activate()
	paused := p.until("the pause", func(r report) bool { return r.Panel == "pause" && r.Paused })
	assert.Equal(t, hidden.Score, paused.Score)
	p.until("the pause to be saved", func(r report) bool { return r.Confirmed > paused.Frame+60 })

	p.reload()
	back := p.until("the match", func(r report) bool { return r.Panel == "pause" && r.Paused })
	assert.Equal(t, paused.Mallets, back.Mallets)
	assert.Contains(t, back.Buttons, "Sound off")
	p.press("Resume")
	p.untilPlaying()
}

func TestTwoFingersKeepTheirMallets(t *testing.T) {
	p := launchChromium(t).browser().open(serve(t), sideways)
	p.press("Share a keyboard")
	table := p.untilPlaying().Table
	at := func(x, y float64) point { return point{table.X + x*table.W, table.Y + y*table.H} }
	fingers := p.driver.(chromiumWindow).fingers
	thumb := at(1.15, 0.5)

	fingers(proto.InputDispatchTouchEventTypeTouchStart, thumb, at(0.2, 0.1), at(0.8, 0.9))
	p.until("each finger to steer", func(r report) bool { return atTop(r.Mallets[0]) && atBottom(r.Mallets[1]) })
	fingers(proto.InputDispatchTouchEventTypeTouchMove, at(0.9, 0.1), at(0.7, 0.1), at(0.8, 0.9))
	r := p.until("blue's mallet to follow to the line", func(r report) bool { return r.Mallets[0].X > -7 })
	assert.True(t, atBottom(r.Mallets[1]), "neither blue's finger nor the thumb has taken red's mallet")
}

func TestLANInvitationAndAClosedTab(t *testing.T) {
	c := launchChromium(t).browser()
	host := c.open(serve(t, "-listen", ":0"), small)
	link := host.invite()
	assert.True(t, strings.HasPrefix(link, "http://"+lanIP+":"), link)
	assert.True(t, host.report().QRCode)
	host.press("Change sides")
	host.fill("Your name", "Ann")
	host.until("the name and side", func(r report) bool { return r.Names[1] == "Ann" })

	guest := c.load(link, small)
	require.False(t, eval[bool](guest, `() => isSecureContext`), "a LAN's page is plain HTTP")
	guest.untilPanel("welcome")
	guest.look("welcome")
	guest.fill("Your name", "Bob")
	guest.key(enter)
	assert.Equal(t, []string{"Bob", "Ann"}, guest.untilPlaying().Names)
	guest.until("a direct link", direct)
	guest.say(strings.Repeat("ж", 123))
	host.untilNews("Bob: " + strings.Repeat("ж", 80))

	guest.close()
	host.until("word of it", func(r report) bool { return strings.Contains(r.Notice, "Bob") })
	guest = c.load(link, small)
	back := guest.untilPlaying()
	assert.Equal(t, []int{0}, back.Local)
	assert.Equal(t, []string{"Bob", "Ann"}, back.Names)
	requireAgreement(t, host, guest)
}

func TestMatchWithBotsInARoomOutlivesAReloadAndAClosedTab(t *testing.T) {
	c := launchChromium(t).browser()
	p := c.open(serve(t), small)
	link := p.invite("Two against two")
	p.press("Start with bots")
	before := p.until("a goal", func(r report) bool { return r.Score != [2]int{} })
	p.until("it to be saved", func(r report) bool { return r.Confirmed > before.Frame+60 })
	requireSameMatch := func() {
		back := p.until("the match", func(r report) bool {
			return strings.EqualFold(r.Phase, "running") && slices.Equal(r.Local, before.Local)
		})
		assert.Len(t, back.Mallets, 4)
		assert.NotZero(t, back.Score)
	}
	p.reload()
	requireSameMatch()
	p.drawn()
	p.close()
	p = c.load(link, small)
	requireSameMatch()
}

// This one depends on what a browser does as a page goes away.
func TestPagesThatReloadTogetherGetTheirMatchBack(t *testing.T) { inEach(t, reloadTogether) }

func reloadTogether(t *testing.T, c browser) {
	blue, red := pair(c, serve(t))
	before := blue.until("some play", func(r report) bool { return r.Confirmed > 600 })
	// Both go at one moment, so that neither is left to hand the other the match.
	at := time.Now().Add(2 * time.Second)
	for _, p := range []page{blue, red} {
		p.run(fmt.Sprintf(`() => { window.old = true; setTimeout(() => location.reload(), %d - Date.now()) }`, at.UnixMilli()))
	}
	for seat, p := range []page{blue, red} {
		p.await("!window.old")
		after := p.untilPlaying()
		assert.Equal(t, []int{seat}, after.Local)
		assert.Greater(t, after.Frame, before.Confirmed-120, "it is the same match")
	}
	requireAgreement(t, blue, red)
}
