//go:build linux

package browser

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const gameFile = "game.wasm.gzip"

// staticHost serves the folder that "demo web" writes, as /hockey/.
func staticHost(t testing.TB) (url, folder string) {
	root := t.TempDir()
	folder = filepath.Join(root, "hockey")
	require.NoError(t, demo(t, "web", folder).Wait())
	server := httptest.NewServer(http.FileServerFS(os.DirFS(root)))
	t.Cleanup(server.Close)
	return server.URL + "/hockey/", folder
}

// Only Chromium's driver can slow a download.
func TestStaticFolderShowsItsProgress(t *testing.T) {
	url, _ := staticHost(t)
	p := launchChromium(t).browser().blank(phone)
	p.driver.(chromiumWindow).throttle(4)
	p.navigate(url)
	p.await(`document.querySelector("progress")?.value > 0.1`)
	p.shoot("loading")
	assert.Regexp(t, `Loading \d\.\d of \d\.\d MB`, eval[string](p, `() => document.querySelector("#loading").innerText`))
}

func TestStaticFolderPlays(t *testing.T) {
	url, folder := staticHost(t)
	inEach(t, func(t *testing.T, c browser) {
		blue, red := pair(c, url+"?server="+serve(t))
		assert.Contains(t, red.report().Invitation, url+"?")
		red.reload()
		assert.Equal(t, []int{1}, red.untilPlaying().Local)
		requireAgreement(t, blue, red)
	})

	t.Run("without a server", func(t *testing.T) {
		p := launchChromium(t).browser().open(url, small)
		p.press("Quick match")
		p.untilPanel("error: No server is set")
		p.look("no-server")
		p.press("Play the bot")
		p.untilPlaying()
	})

	require.NoError(t, os.Remove(filepath.Join(folder, gameFile)))
	t.Run("without its game", func(t *testing.T) {
		inEach(t, func(_ *testing.T, c browser) {
			p := c.blank(small)
			p.navigate(url)
			p.await(`document.body.innerText.includes("This site lacks the file game.wasm.gzip")`)
		})
	})
}

// BenchmarkPageLoad times a first visit, from navigation until the menu has been drawn.
func BenchmarkPageLoad(b *testing.B) {
	url, folder := staticHost(b)
	packed, err := os.Open(filepath.Join(folder, gameFile))
	require.NoError(b, err)
	defer packed.Close()
	unpacker, err := gzip.NewReader(packed)
	require.NoError(b, err)
	size, err := io.Copy(io.Discard, unpacker)
	require.NoError(b, err)
	packedSize, err := packed.Seek(0, io.SeekEnd)
	require.NoError(b, err)

	for name, megabits := range map[string]float64{"loopback": 0, "20Mbit": 20} {
		b.Run(name, func(b *testing.B) {
			c, best := launchChromium(b), patience.Seconds()*1000
			for b.Loop() {
				p := chromium{c.MustIncognito(), b}.browser().blank(small)
				p.driver.(chromiumWindow).throttle(megabits)
				p.navigate(url)
				best = min(best, eval[float64](p, `async () => {
					while (!window.hockey?.report().Panel) await new Promise(done => setTimeout(done, 10))
					await new Promise(requestAnimationFrame)
					return performance.now()
				}`))
				p.close()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(best, "best-ms")
			b.ReportMetric(float64(packedSize)/1e6, "download-MB")
			b.ReportMetric(float64(size)/1e6, "wasm-MB")
		})
	}
}
