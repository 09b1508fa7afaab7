//go:build linux

package browser

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ownModule makes a user's module outside the checkout, and returns the path of its game's source.
func ownModule(t *testing.T) string {
	const module = "github.com/instep-netcode/instep"
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "mygame"), os.DirFS(root+"/netcode/cmd/instep/testdata/game")))
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
	require.NoError(t, run(exec.Command("go", "mod", "edit", "-C", dir,
		"-module", "example.com/mine", "-require", module+"@v0.0.0", "-replace", module+"="+root)))
	return filepath.Join(dir, "mygame", "main.go")
}

// serveDev starts instep dev, and returns the address that it prints.
func serveDev(t *testing.T, instep, dir string, args ...string) string {
	command := exec.CommandContext(t.Context(), instep, append([]string{"dev", "-open=false"}, args...)...)
	command.Dir, command.Stderr = dir, t.Output()
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	out, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		_ = command.Wait() // Its error says only that it was cancelled.
		assert.True(t, command.ProcessState.Success(), "an interrupt ends it cleanly")
	})
	return process{command, t, bufio.NewScanner(out)}.line()
}

// inPanel is the expression for an element of the page's nth panel.
func inPanel(n int, selector string) string {
	return fmt.Sprintf(`document.querySelectorAll("section")[%d]?.querySelector(%q)`, n, selector)
}

func textIn(n int, selector string) string { return inPanel(n, selector) + "?.textContent" }

func TestDevPlaysAGameAgainstItself(t *testing.T) {
	instep, source := filepath.Join(t.TempDir(), "instep"), ownModule(t)
	require.NoError(t, run(exec.Command("go", "build", "-C", "../..", "-o", instep, "./netcode/cmd/instep")))
	address := serveDev(t, instep, filepath.Dir(filepath.Dir(source)), "./mygame", "--", "-room={room}")
	// The first build may take longer than a page is waited for.
	built, err := http.Post(address+"build", "", nil)
	require.NoError(t, err)
	built.Body.Close()

	c := launchChromium(t)
	p := c.browser().blank(desktop)
	window := p.driver.(chromiumWindow)
	control := func(n int, selector string) *rod.Element {
		return window.MustElements("section")[n].MustElement(selector)
	}
	awaitPhase := func(n int, phase string) { p.await(fmt.Sprintf("%s?.startsWith(%q)", textIn(n, ".phase"), phase)) }
	setLink := func(spec string) { control(0, ".link").MustSelectAllText().MustInput(spec).MustType(input.Enter) }

	p.navigate(address)
	for n := range 2 {
		awaitPhase(n, "running, seat")
		p.await(textIn(n, ".path") + ` === "direct"`)
		p.await(`parseFloat(` + textIn(n, ".sent") + `) > 0 && parseFloat(` + textIn(n, ".received") + `) > 0`)
	}
	assert.Regexp(t, "^"+address+`\w{7}\?create$`, eval[string](p, `() => frames[1].room`))

	t.Log("a bad link")
	setLink("<i>soggy</i>")
	p.await(textIn(0, ".link-error") + `.includes("<i>soggy</i>")`)
	setLink("base=150ms")
	p.await(textIn(0, ".link-error") + ` === ""`)
	p.await(`parseInt(` + textIn(1, ".round-trip") + `) >= 280 && parseInt(` + textIn(1, ".rollbacks") + `) > 0`)

	t.Log("a cut")
	control(0, ".cut").MustClick()
	for n := range 2 {
		p.await(`parseFloat(` + textIn(n, ".received") + `) === 0`)
	}
	p.shoot("cut")
	setLink("lan")
	control(0, ".cut").MustClick()
	awaitPhase(0, "running")
	awaitPhase(1, "running")
	p.await(`parseFloat(` + textIn(1, ".received") + `) > 0`)

	t.Log("a desync")
	p.run(`() => { frames[1].badTick = frames[1].ticks + 30 }`)
	p.await(`/Motto is .*(even.*<b>odd<\/b>|<b>odd<\/b>.*even)/.test(` + textIn(1, ".desyncs") + `)`)

	t.Log("a spectator, and a third player")
	window.MustElement("#add-spectator").MustClick()
	awaitPhase(2, "running, frame")
	window.MustElement("#add-player").MustClick()
	awaitPhase(3, "running, seat 2")
	p.shoot("desync")

	t.Log("the replay")
	download := c.MustWaitDownload()
	control(0, ".replay").MustClick()
	replay := filepath.Join(t.TempDir(), "match.replay")
	require.NoError(t, os.WriteFile(replay, download(), 0o644))
	summary, err := exec.Command(instep, "inspect", replay).CombinedOutput()
	require.NoError(t, err, "%s", summary)
	assert.Contains(t, string(summary), `"counter"`)
	assert.Contains(t, string(summary), `"Player 2"`)

	t.Log("the game's own page, whose address is an invitation")
	p.navigate(address + "game/")
	p.await(`window.room`)
	friend := c.browser().blank(small)
	friend.navigate(eval[string](p, `() => location.href`))
	friend.await(`window.ticks > 10`)
	friend.close()
	p.activate()

	t.Log("a compile error")
	code, err := os.ReadFile(source)
	require.NoError(t, err)
	broken := strings.Replace(string(code), "w.Ticks++", `w.Ticks = "<img src=x>"`, 1)
	require.NoError(t, os.WriteFile(source, []byte(broken), 0o644))
	p.navigate(address)
	p.await(`/main.go:\d+.*<img src=x>/.test(document.querySelector("#failure").innerText)`)
	p.shoot("error")

	t.Log("a rebuild")
	edited := strings.Replace(string(code), "flag.Parse()", `log.Fatal("<b>edited</b>")`, 1)
	require.NoError(t, os.WriteFile(source, []byte(edited), 0o644))
	p.reload()
	awaitPhase(0, "stopped")
	p.await(`frames[0].document.body.innerText.includes("<b>edited</b>")`)
	p.shoot("stopped")
}
