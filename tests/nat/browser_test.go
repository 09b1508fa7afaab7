package nat

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/instep-netcode/instep/tests/process/programs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func buildPage(t *testing.T) (dir string) {
	dir = t.TempDir()
	run(t, "", "env", "GOOS=js", "GOARCH=wasm", "go", "build", "-o", filepath.Join(dir, "player.wasm"), "./player")
	run(t, "", "cp", "player/index.html", strings.TrimSpace(run(t, "", "go", "env", "GOROOT"))+"/lib/wasm/wasm_exec.js", dir)
	return dir
}

// serve serves a folder from inside the namespace, and returns its URL.
func (n namespace) serve(dir, ip string) string {
	var listener net.Listener
	require.NoError(n.t, n.within(func() (err error) {
		listener, err = net.Listen("tcp", ip+":8000")
		return err
	}))
	web := &http.Server{Handler: http.FileServer(http.Dir(dir))}
	go func() { _ = web.Serve(listener) }()
	n.t.Cleanup(func() { web.Close() })
	return "http://" + ip + ":8000/?"
}

// A browser opens a page, with its throttling of hidden tabs left on. The page's console is its log.
type browser func(h home, page string) *programs.Process

var browsers = map[string]browser{"Chromium": chromium, "Firefox": firefox}

// Firefox links to no loopback address, which is all that a native peer offers when its server is on loopback.
var loopbackPath = map[string]string{"Chromium": "direct", "Firefox": "server"}

func newProfile(t *testing.T) string {
	profile, err := os.MkdirTemp("", "instep-profile")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(profile) }) // the browser's helpers may still be writing there
	return profile
}

// startBrowser returns once the browser asks for its page. On a loaded machine
// that alone can take minutes, which must not count against the scene.
func (h home) startBrowser(command ...string) *programs.Process {
	requests := h.count("output", "tcp dport 8000")
	p := h.start(command...)
	for deadline := time.Now().Add(5 * programs.Patience); requests() == 0; time.Sleep(time.Second) {
		require.True(h.t, time.Now().Before(deadline), "the browser did not start")
	}
	return p
}

func chromium(h home, page string) *programs.Process {
	return h.startBrowser("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-popup-blocking", "--enable-logging=stderr", "--remote-debugging-port=0",
		"--user-data-dir="+newProfile(h.t), page)
}

// Most of these spare work at the start, such as compiling the whole game a second time.
const firefoxPreferences = `
user_pref("devtools.console.stdout.content", true);
user_pref("dom.disable_open_during_load", false);
user_pref("browser.preonboarding.enabled", false);
user_pref("browser.aboutwelcome.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
user_pref("browser.newtab.preload", false);
user_pref("browser.newtabpage.enabled", false);
user_pref("browser.startup.homepage_override.mstone", "ignore");
user_pref("javascript.options.wasm_optimizingjit", false);
`

func firefox(h home, page string) *programs.Process {
	profile := newProfile(h.t)
	require.NoError(h.t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxPreferences), 0o600))
	return h.startBrowser("env", "HOME="+profile, "sh", "-c", `exec "$@" >&2`, "sh", "firefox-esr", "--headless", "--no-remote", "--profile", profile, page)
}

// few runs scenes two at a time. Most of a scene is waiting, but starting a browser is not.
func few(t *testing.T, scenes map[string]func(*testing.T)) {
	turns := make(chan struct{}, 2)
	for name, scene := range scenes {
		scenes[name] = func(t *testing.T) {
			turns <- struct{}{}
			t.Cleanup(func() { <-turns })
			scene(t)
		}
	}
	programs.RunTogether(t, scenes)
}

func TestBrowsers(t *testing.T) {
	signal, player, dir := programs.Build(t, "signaling/cmd/instep-signal"), programs.Build(t, "tests/nat/player"), buildPage(t)
	scenes := map[string]func(*testing.T){}
	for name := range browsers {
		for what, scene := range browserScenes(name, signal, player, dir) {
			scenes[name+"/"+what] = scene
		}
	}
	for path, kind := range map[string]nat{"direct": easy, "turn": hard} {
		// Whoever enters later makes the offers.
		for offerer, order := range map[string][2]browser{"Firefox": {chromium, firefox}, "Chromium": {firefox, chromium}} {
			scenes["Firefox against Chromium/"+path+" offered by "+offerer] = func(t *testing.T) {
				n := newInternet(t, signal)
				page := n.serve(dir, serverIP) + query
				first := order[0](n.home(kind), page)
				first.Await("entered=")
				second := order[1](n.home(kind), page)
				agree(t, second, "", `seats=\[1\] path=`+path, first)
				first.Await(`path=` + path)
			}
		}
	}
	few(t, scenes)
}

func browserScenes(name, signal, player, dir string) map[string]func(*testing.T) {
	scenes := map[string]func(*testing.T){}
	browse := browsers[name]
	// meet has a native player make the match, and a browser join it from another home.
	meet := func(t *testing.T, kind nat, options, inBrowser string) (n *internet, native, tab *programs.Process) {
		n = newInternet(t, signal)
		page, a, b := n.serve(dir, serverIP), n.home(kind), n.home(kind)
		native = a.start(player, query+options)
		native.Await("entered=")
		return n, native, browse(b, page+query+options+inBrowser)
	}

	for path, kind := range map[string]nat{"direct": easy, "turn": hard, "server": blocked} {
		scenes[path] = func(t *testing.T) {
			_, native, tab := meet(t, kind, "", "")
			agree(t, tab, "", `seats=\[1\] path=`+path, native)
			native.Await(`frame=360 .* path=` + path)
			tab.Await(`frame=360 .* path=` + path)
		}
	}

	scenes["relay only"] = func(t *testing.T) {
		n, native, tab := meet(t, easy, "", "&relay")
		agree(t, tab, "", `seats=\[1\] path=turn`, native)
		native.Await(`path=turn`)
		assert.Zero(t, n.directPackets())
	}

	scenes["the browser's address changes"] = func(t *testing.T) {
		n := newInternet(t, signal)
		page, a, b := n.serve(dir, serverIP), n.home(easy), n.home(easy)
		native := a.start(player, query)
		native.Await("entered=")
		tab := browse(b, page+query)
		n.awaitDirect()
		b.move()
		n.awaitDirect()
		agree(t, tab, fromNow(t, native, 2), `seats=\[1\] path=direct`, native)
	}

	scenes["WebRTC is turned off"] = func(t *testing.T) {
		_, native, tab := meet(t, easy, "", "&nortc")
		tab.Await(`frame=180 .* path=server`)
		agree(t, tab, "", `seats=\[1\] path=server`, native)
	}

	scenes["on one machine"] = func(t *testing.T) {
		n := newInternet(t, signal)
		h := n.home(easy)
		h.start(signal, "-listen", "127.0.0.1:8080").Await("listening")
		query := "room=" + url.QueryEscape("ws://127.0.0.1:8080/RINK?create")
		native := h.start(player, query)
		native.Await("entered=")
		tab := browse(h, h.serve(dir, "127.0.0.1")+query)
		agree(t, tab, "", `seats=\[1\] path=`+loopbackPath[name], native)
		native.Await(`path=` + loopbackPath[name])
	}

	scenes["a reload returns to its room and seat"] = func(t *testing.T) {
		n := newInternet(t, signal)
		tab := browse(n.home(easy), n.serve(dir, serverIP)+"then=reload&room=ws://"+serverIP+":8080/")
		code := tab.Await(`entered=(\w+)`)
		native := n.home(easy).start(player, "room=ws://"+serverIP+":8080/"+code)
		assert.Equal(t, code, tab.Await(`(?s)entered=.*entered=(\w+)`))
		agree(t, tab, `(?s)entered=.*entered=.*?`, `seats=\[0\] path=direct`, native)
	}

	scenes["a duplicated tab is another player"] = func(t *testing.T) {
		_, native, tab := meet(t, easy, "&seats=3", "&then=duplicate")
		agree(t, tab, "", `seats=\[2\]`, native)
	}

	// A running player's packets would wake a hidden tab's timers, so here every player is hidden.
	scenes["hidden tabs keep the match going"] = func(t *testing.T) {
		n := newInternet(t, signal)
		page := n.serve(dir, serverIP) + query + "&classic&then=hide"
		tabs := []*programs.Process{browse(n.home(easy), page), browse(n.home(easy), page)}
		for _, tab := range tabs {
			assert.Less(t, number(t, tab.Await(`hidden=true timers=(\d+)`)), 20, "the browser is not throttling")
		}
		const back, present = `(?s)hidden=.*?`, `seats=\[\d\] path=\w+ absent=0`
		agree(t, tabs[0], back, present, tabs[1])
		left, returned := tabs[0].Await(`(?s).*confirmed=(\d+).*hiding`), tabs[0].Await(back+present+` [^;]*confirmed=(\d+)`)
		assert.GreaterOrEqual(t, number(t, returned)-number(t, left), 480, "of the 720 frames for which it was hidden")
	}

	scenes["IPv6 alone against IPv4 alone"] = func(t *testing.T) {
		n := newInternet(t, signal)
		native := n.home(hard).start(player, query)
		native.Await("entered=")
		tab := browse(n.homeIPv6(), n.serve(dir, "["+serverIPv6+"]")+queryIPv6)
		agree(t, tab, "", `seats=\[1\] path=turn`, native)
	}

	scenes["a peer that never answers costs one connection"] = func(t *testing.T) {
		n := newInternet(t, signal)
		page := n.serve(dir, serverIP) + query
		browse(n.home(easy), page+"&nortc").Await("entered=")
		assert.Equal(t, "1", browse(n.home(easy), page).Await(`offers=3 connections=(\d+)`))
	}

	for path, kind := range map[string]nat{"turn": hard, "server": blocked} {
		// Whoever enters later makes the offers.
		for role, browserFirst := range map[string]bool{"answerer": true, "offerer": false} {
			scenes["from "+path+" as the "+role] = func(t *testing.T) {
				n := newInternet(t, signal)
				page, a, b := n.serve(dir, serverIP), n.home(kind), n.home(kind)
				var tab *programs.Process
				if browserFirst {
					tab = browse(b, page+query)
					tab.Await("entered=")
				}
				native := a.start(player, query)
				native.Await("entered=")
				if !browserFirst {
					tab = browse(b, page+query)
				}
				tab.Await(`frame=\d{3,} .* path=` + path)
				if kind == blocked {
					tab.Await(`(offers|answers)=2 `) // an attempt has failed
				}
				connections := tab.Await(`(?s).*connections=(\d+)`)
				a.setNAT(easy)
				b.setNAT(easy)
				agree(t, tab, "", `seats=\[\d\] path=direct absent=0`, native)
				native.Await(`path=direct`)
				assert.Equal(t, connections, tab.Await(`(?s).*connections=(\d+)`), "ICE restarts on the same connection")
			}
		}
	}
	return scenes
}
