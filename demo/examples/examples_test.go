//go:build linux

// Package examples runs the examples and the tutorial as a user would: real
// processes, in real windows. It needs Xvfb, xdotool and ImageMagick.
package examples

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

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
	first, second := twoWindows(t, "strategy")
	army := func() int {
		colours := second.colours()
		return colours[[3]byte{255, 70, 70}] + colours[[3]byte{80, 150, 255}]
	}
	first.press("r")
	first.keep("lobby")
	until(t, "the battle starts", func() bool {
		for _, player := range []desktop{first, second} {
			player.press("r")
			player.press("Return")
		}
		return army() > 0
	})
	whole := army()
	for _, player := range []desktop{first, second} {
		player.do("mousemove 1 1 sleep 0.3 mousedown 1 sleep 0.3 mousemove 638 478 sleep 0.3 mouseup 1")
		player.do("mousemove 320 240 sleep 0.3 mousedown 3 sleep 0.3 mouseup 3")
	}
	until(t, "a tenth has fallen", func() bool { return army() < whole*9/10 })
	second.keep("battle")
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

// TestTutorial saves each file that the page shows and types each command, changing
// only the port.
func TestTutorial(t *testing.T) {
	dir, address := besideAClone(t), freeAddress(t)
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
		for line := range strings.Lines(strings.ReplaceAll(block[3], "localhost:8080", address)) {
			switch line = strings.TrimSpace(line); {
			case strings.HasPrefix(line, "cd "):
				dir = filepath.Join(dir, line[len("cd "):])
			case line == "go run .":
				t.Run("alone", func(t *testing.T) { steer(t, openDesktop(t, shell(dir, line)).ready()) })
			case strings.HasPrefix(line, "go run . -room"):
				online = append(online, openDesktop(t, shell(dir, line)).ready())
			case strings.HasPrefix(line, "go tool instep-signal"):
				await(t, start(t, shell(dir, line+" 2>&1")), address)
			default:
				run(t, shell(dir, line))
			}
		}
	}
	require.Len(t, online, 2)
	steer(t, online...)
}
