//go:build linux

package browser

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/tests/process/programs"
)

// console is a page whose Go program's log is kept.
type console struct{ page }

func (c console) Log() string { return eval[string](c.page, `() => logged.join("\n")`) }

func TestAPagePlaysAmong128BotsOnADedicatedHost(t *testing.T) {
	const seats, rate = 128, 60
	arena, site := programs.NewArena(t, seats, rate), t.TempDir()
	args := append([]string{"web", "./tests/process/crowd", site, "--", "-first", "127"}, arena.Flags...)
	build := exec.Command(programs.Build(t, "netcode/cmd/instep"), args...)
	build.Dir = "../.."
	require.NoError(t, run(build))
	server := httptest.NewServer(http.FileServer(http.Dir(site)))
	defer server.Close()

	p := launchChromium(t).browser().blank(small)
	p.driver.(chromiumWindow).MustEvalOnNewDocument(`logged = []; console.log = line => logged.push(line)`)
	peers := []programs.Logger{arena.Start("-dedicated"), console{p}}
	p.navigate(server.URL)
	p.await(`logged.some(line => line.includes("is in room"))`)
	for first := 0; first < seats-1; first += 32 {
		peers = append(peers, arena.Bots(first, min(32, seats-1-first)))
	}
	frame, taken := arena.Agree(seats+1, 10*rate, peers...)
	t.Logf("all agree on frame %d, with the page in seat %s", frame, taken["bot127"])
}
