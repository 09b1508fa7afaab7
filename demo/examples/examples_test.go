//go:build linux

// Package examples runs the examples and the tutorial as a user would: real
// processes, in real windows. It needs Xvfb, xdotool and ImageMagick.
package examples

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/instep-netcode/instep"

// besideAClone returns a folder that holds only Instep.
func besideAClone(t *testing.T) string {
	clone, err := filepath.Abs("../..")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.Symlink(clone, filepath.Join(dir, "instep")))
	return dir
}

// build copies an example's one file into a new module, and returns the program.
func build(t *testing.T, example, settings string) string {
	dir := filepath.Join(besideAClone(t), "game")
	save(t, filepath.Join(dir, "main.go"), read(t, example+"/main.go"))
	run(t, shell(dir, "go mod init game && go mod edit -replace "+module+"=../instep && go mod tidy && "+settings+" go build"))
	return filepath.Join(dir, "game")
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func save(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

func get(t *testing.T, url string) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	return string(body)
}

func twoWindows(t *testing.T, example string) (first, second desktop) {
	game, room := build(t, example, ""), newRoom(t)
	// Some games draw nothing until both have come.
	first, second = openDesktop(t, exec.Command(game, "-room", room)), openDesktop(t, exec.Command(game, "-room", room))
	return first.ready(), second.ready()
}

func TestSteeredExamples(t *testing.T) {
	for _, example := range []string{"minimal", "graph"} {
		t.Run(example, func(t *testing.T) {
			first, second := twoWindows(t, example)
			steer(t, first, second)
		})
	}
}

func TestStrategy(t *testing.T) {
	game, room, file := build(t, "strategy", ""), newRoom(t), filepath.Join(t.TempDir(), "battle.save")
	open := func(name string, flags ...string) desktop {
		flags = append(flags, "-room", room, "-name", name, "-secret", name+"'s own", "-file", file)
		return openDesktop(t, exec.Command(game, flags...)).ready()
	}
	ann := open("ann")
	// The lobby's lines reach below the first ones, once the player has a seat.
	seated := func(d desktop) {
		until(t, "the lobby shows", func() bool { return bytes.Contains(d.picture(), []byte{255}) })
	}
	seated(ann)
	bo := open("bo")
	seated(bo)
	choose := func(player desktop, key string) {
		before := ann.picture()
		player.press(key)
		until(t, "the host sees "+key, func() bool { return !bytes.Equal(before, ann.picture()) })
	}
	choose(ann, "m")
	choose(bo, "t")
	choose(bo, "c")
	choose(bo, "r")
	bo.keep("lobby")

	red, yellow := [3]byte{255, 70, 70}, [3]byte{255, 220, 60}
	army := func() int {
		colours := bo.colours()
		return colours[red] + colours[yellow]
	}
	until(t, "the battle starts", func() bool {
		ann.press("Return")
		return army() > 0
	})
	assert.NotZero(t, bo.colours()[yellow], "bo chose that team")
	whole := army()
	for _, player := range []desktop{ann, bo} {
		player.do("mousemove 1 1 sleep 0.3 mousedown 1 sleep 0.3 mousemove 638 478 sleep 0.3 mouseup 1")
		player.do("mousemove 320 240 sleep 0.3 mousedown 3 sleep 0.3 mouseup 3")
	}
	until(t, "a tenth has fallen", func() bool { return army() < whole*9/10 })
	bo.keep("battle")

	until(t, "the battle is saved", func() bool {
		bo.press("s")
		_, err := os.Stat(file)
		return err == nil
	})
	saved, err := lockstep.DescribeSave([]byte(read(t, file)))
	require.NoError(t, err)
	assert.Equal(t, []string{"ann", "bo"}, saved.Names)

	// With no more orders, the resumed battle must go as the first went on to.
	later := fmt.Sprintf("frame %d has", saved.Frame/100*100+100)
	want, _, _ := strings.Cut(await(t, ann.output, later), ";")
	ann.quit()
	bo.quit()
	room = newRoom(t)
	bo = open("bo", "-resume")
	until(t, "the saved armies show", func() bool { return army() > 0 })
	bo.keep("resumed")
	ann = open("ann")
	assert.Contains(t, await(t, ann.output, later), want)
	assert.Contains(t, await(t, bo.output, later), want)
	await(t, ann.output, "the path is direct")

	// The host hands the army of a player who does not come to a stranger.
	ann.quit()
	bo.quit()
	room = newRoom(t)
	bo = open("bo", "-resume")
	until(t, "the saved armies show", func() bool { return army() > 0 })
	bo.press("o")
	assert.Contains(t, await(t, open("cy").output, later), want)
}

func TestUDP(t *testing.T) {
	game, here, there := build(t, "udp", "CGO_ENABLED=0"), freeAddress(t), freeAddress(t)
	puller := exec.Command(game, "-listen", here, "-peer", there, "-create")
	enter, err := puller.StdinPipe()
	require.NoError(t, err)
	first, second := start(t, puller), start(t, exec.Command(game, "-listen", there, "-peer", here))
	await(t, first, "seat 0")
	await(t, second, "seat 1")
	_, err = io.WriteString(enter, strings.Repeat("\n", 10))
	require.NoError(t, err)
	assert.Equal(t, await(t, first, "Seat 0 wins"), await(t, second, "wins"))
	assert.False(t, first.Scan() || second.Scan(), "both exit")
	assert.NoError(t, puller.Wait())
}

func TestNetcodeNeedsNoCgo(t *testing.T) {
	game, room := build(t, "testdata/headless", "CGO_ENABLED=0"), newRoom(t)
	first, second := start(t, exec.Command(game, room)), start(t, exec.Command(game, room))
	assert.Equal(t, await(t, first, "checksum"), await(t, second, "checksum"))
}

// TestTutorial saves each file that the page shows and types each command. It changes only
// the addresses, and fetches each page in place of opening a browser.
func TestTutorial(t *testing.T) {
	dir, address := besideAClone(t), freeAddress(t)
	addresses := strings.NewReplacer("localhost:8080", address, ":8080", address)
	var online []desktop
	folder := "tutorial/before/"
	blocks := regexp.MustCompile("(?s)(?:`([\\w/]+\\.go)`[^`]*)?```(go|sh)\n(.*?)```")
	for _, block := range blocks.FindAllStringSubmatch(read(t, "../../docs/tutorial.md"), -1) {
		if name, text := block[1], block[3]; block[2] == "go" {
			assert.Equal(t, strings.ReplaceAll(read(t, folder+name), module+"/demo/examples/tutorial/after", "coins"), text)
			save(t, filepath.Join(dir, name), text)
			folder = "tutorial/after/"
			continue
		}
		for line := range strings.Lines(addresses.Replace(block[3])) {
			switch line = strings.TrimSpace(line); {
			case strings.HasPrefix(line, "cd "):
				dir = filepath.Join(dir, line[len("cd "):])
			case line == "go run .":
				t.Run("alone", func(t *testing.T) { steer(t, openDesktop(t, shell(dir, line)).ready()) })
			case strings.HasPrefix(line, "go run . -room"):
				online = []desktop{openDesktop(t, shell(dir, line)).ready(), openDesktop(t, shell(dir, line)).ready()}
			case strings.HasPrefix(line, "go tool instep dev"):
				t.Run("dev", func(t *testing.T) {
					output := start(t, shell(dir, strings.Replace(line, " dev ", " dev -open=false ", 1)+" 2>&1"))
					page := regexp.MustCompile(`http://\S+`).FindString(await(t, output, "http://"))
					assert.Contains(t, get(t, page), "<title>instep dev</title>")
				})
			case strings.HasPrefix(line, "go tool instep-signal"):
				await(t, start(t, shell(dir, line+" 2>&1")), address)
				assert.Contains(t, get(t, "http://"+address), "<title>coins</title>")
				assert.Greater(t, len(get(t, "http://"+address+"/game.wasm.gzip")), 1<<20)
			default:
				run(t, shell(dir, line))
			}
		}
	}
	require.Len(t, online, 2)
	steer(t, online...)
}
