package nat

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netns"

	"github.com/instep-netcode/instep/tests/process/programs"
)

func buildPage(t *testing.T) (dir string) {
	dir = t.TempDir()
	run(t, "", "env", "GOOS=js", "GOARCH=wasm", "go", "build", "-o", filepath.Join(dir, "player.wasm"), "./player")
	run(t, "", "cp", "player/index.html", strings.TrimSpace(run(t, "", "go", "env", "GOROOT"))+"/lib/wasm/wasm_exec.js", dir)
	return dir
}

// serve serves a folder from inside the namespace, and returns its URL.
func (n namespace) serve(dir, ip string) string {
	listening := make(chan error)
	var listener net.Listener
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with this goroutine
		handle, err := netns.GetFromName(n.name)
		if err == nil {
			defer handle.Close()
			err = netns.Set(handle)
		}
		if err == nil {
			listener, err = net.Listen("tcp", ip+":8000")
		}
		listening <- err
	}()
	require.NoError(n.t, <-listening)
	web := &http.Server{Handler: http.FileServer(http.Dir(dir))}
	go func() { _ = web.Serve(listener) }()
	n.t.Cleanup(func() { web.Close() })
	return "http://" + ip + ":8000/?"
}

// browse opens a page in Chromium, with its throttling of hidden tabs left on.
func (n namespace) browse(page string) *programs.Process {
	profile, err := os.MkdirTemp("", "chromium")
	require.NoError(n.t, err)
	n.t.Cleanup(func() { _ = os.RemoveAll(profile) }) // its helpers may still be writing there
	return n.start("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-popup-blocking", "--enable-logging=stderr", "--remote-debugging-port=0",
		"--user-data-dir="+profile, page)
}

// agree waits for a report of a's that follows one pattern and ends in another,
// and requires b's checksum for that frame to be the same.
func agree(t *testing.T, a *programs.Process, after, report string, b *programs.Process) {
	t.Helper()
	frame := a.Await(after + `frame=(\d+) sum=\w+ ` + report)
	sum := `frame=` + frame + ` sum=(\w+)`
	assert.Equal(t, a.Await(sum), b.Await(sum))
}

func number(t *testing.T, text string) int {
	n, err := strconv.Atoi(text)
	require.NoError(t, err)
	return n
}

func TestBrowser(t *testing.T) {
	signal, player, dir := programs.Build(t, "signaling/cmd/instep-signal"), programs.Build(t, "tests/nat/player"), buildPage(t)
	query := "room=" + url.QueryEscape(room)
	// meet has a native player make the match, and a browser join it from another home.
	meet := func(t *testing.T, kind nat, options, inBrowser string) (n *internet, native, browser *programs.Process) {
		n = newInternet(t, signal)
		page, a, b := n.serve(dir, serverIP), n.home(kind), n.home(kind)
		native = a.start(player, query+options)
		native.Await("entered=")
		return n, native, b.browse(page + query + options + inBrowser)
	}

	for path, kind := range map[string]nat{"direct": easy, "turn": hard, "server": blocked} {
		t.Run(path, func(t *testing.T) {
			_, native, browser := meet(t, kind, "", "")
			agree(t, browser, "", `seats=\[1\] path=`+path, native)
			native.Await(`frame=360 .* path=` + path)
			browser.Await(`frame=360 .* path=` + path)
		})
	}

	t.Run("relay only", func(t *testing.T) {
		n, native, browser := meet(t, easy, "", "&relay")
		agree(t, browser, "", `seats=\[1\] path=turn`, native)
		native.Await(`path=turn`)
		assert.Zero(t, n.directPackets())
	})

	t.Run("the browser's address changes", func(t *testing.T) {
		n := newInternet(t, signal)
		page, a, b := n.serve(dir, serverIP), n.home(easy), n.home(easy)
		native := a.start(player, query)
		native.Await("entered=")
		browser := b.browse(page + query)
		n.awaitDirect()
		b.move()
		n.awaitDirect()
		later := number(t, native.Await(`(?s).*frame=(\d+)`)) + 120
		browser.Await(`frame=` + strconv.Itoa(later) + ` .* path=direct`)
		agree(t, browser, `(?s).*`, `seats=\[1\] path=direct`, native)
	})

	t.Run("WebRTC is turned off", func(t *testing.T) {
		_, native, browser := meet(t, easy, "", "&nortc")
		browser.Await(`frame=180 .* path=server`)
		agree(t, browser, "", `seats=\[1\] path=server`, native)
	})

	t.Run("on one machine", func(t *testing.T) {
		n := newInternet(t, signal)
		h := n.home(easy)
		h.start(signal, "-listen", "127.0.0.1:8080").Await("listening")
		query := "room=" + url.QueryEscape("ws://127.0.0.1:8080/RINK?create")
		native := h.start(player, query)
		native.Await("entered=")
		browser := h.browse(h.serve(dir, "127.0.0.1") + query)
		agree(t, browser, "", `seats=\[1\] path=direct`, native)
		native.Await(`path=direct`)
	})

	t.Run("a reload returns to its room and seat", func(t *testing.T) {
		n := newInternet(t, signal)
		browser := n.home(easy).browse(n.serve(dir, serverIP) + "then=reload&room=ws://" + serverIP + ":8080/")
		code := browser.Await(`entered=(\w+)`)
		native := n.home(easy).start(player, "room=ws://"+serverIP+":8080/"+code)
		assert.Equal(t, code, browser.Await(`(?s)entered=.*entered=(\w+)`))
		agree(t, browser, `(?s)entered=.*entered=.*?`, `seats=\[0\] path=direct`, native)
	})

	t.Run("a duplicated tab is another player", func(t *testing.T) {
		_, native, browser := meet(t, easy, "&seats=3", "&then=duplicate")
		agree(t, browser, "", `seats=\[2\]`, native)
	})

	// A running player's packets would wake a hidden tab's timers, so here every player is hidden.
	t.Run("hidden tabs keep the match going", func(t *testing.T) {
		n := newInternet(t, signal)
		page := n.serve(dir, serverIP) + query + "&classic&then=hide"
		tabs := []*programs.Process{n.home(easy).browse(page), n.home(easy).browse(page)}
		for _, tab := range tabs {
			assert.Less(t, number(t, tab.Await(`hidden=true timers=(\d+)`)), 20, "Chromium is not throttling")
		}
		const back, present = `(?s)hidden=.*?`, `seats=\[\d\] path=\w+ absent=0`
		agree(t, tabs[0], back, present, tabs[1])
		left, returned := tabs[0].Await(`(?s).*frame=(\d+).*hidden=`), tabs[0].Await(back+`frame=(\d+) sum=\w+ `+present)
		assert.GreaterOrEqual(t, number(t, returned)-number(t, left), 480, "of the 720 frames for which it was hidden")
	})
}

func TestBrowserMovesToABetterPath(t *testing.T) {
	signal, player, dir := programs.Build(t, "signaling/cmd/instep-signal"), programs.Build(t, "tests/nat/player"), buildPage(t)
	query := "room=" + url.QueryEscape(room)
	scenes := map[string]func(*testing.T){}
	for path, kind := range map[string]nat{"turn": hard, "server": blocked} {
		// Whoever enters later makes the offers.
		for role, browserFirst := range map[string]bool{"answerer": true, "offerer": false} {
			scenes["from "+path+" as the "+role] = func(t *testing.T) {
				n := newInternet(t, signal)
				page, a, b := n.serve(dir, serverIP), n.home(kind), n.home(kind)
				var browser *programs.Process
				if browserFirst {
					browser = b.browse(page + query)
					browser.Await("entered=")
				}
				native := a.start(player, query)
				native.Await("entered=")
				if !browserFirst {
					browser = b.browse(page + query)
				}
				browser.Await(`frame=\d{3,} .* path=` + path)
				a.setNAT(easy)
				b.setNAT(easy)
				agree(t, browser, "", `seats=\[\d\] path=direct absent=0`, native)
				native.Await(`path=direct`)
			}
		}
	}
	programs.RunTogether(t, scenes)
}
