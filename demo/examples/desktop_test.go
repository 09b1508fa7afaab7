//go:build linux

package examples

import (
	"bufio"
	"bytes"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/instep-netcode/instep/signaling/server"
	"github.com/stretchr/testify/require"
)

const patience = 2 * time.Minute

func shell(dir, line string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir = dir
	return cmd
}

func run(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s%s", cmd, out, &complaints)
	return out
}

// start leaves cmd running until the test ends, and returns its lines of output.
func start(t *testing.T, cmd *exec.Cmd) *bufio.Scanner {
	t.Helper()
	cmd.Stderr, cmd.SysProcAttr = t.Output(), &syscall.SysProcAttr{Setpgid: true}
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	stop := func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	watchdog := time.AfterFunc(3*patience, stop)
	t.Cleanup(func() {
		watchdog.Stop()
		stop()
		_ = cmd.Wait()
	})
	return bufio.NewScanner(out)
}

func await(t *testing.T, lines *bufio.Scanner, part string) string {
	t.Helper()
	for lines.Scan() {
		if strings.Contains(lines.Text(), part) {
			return lines.Text()
		}
	}
	require.Fail(t, "the output ended without "+part)
	return ""
}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !done(); time.Sleep(200 * time.Millisecond) {
		require.True(t, time.Now().Before(end), "gave up waiting until "+what)
	}
}

func newRoom(t *testing.T) string {
	rooms, err := server.New(server.Config{})
	require.NoError(t, err)
	web := httptest.NewServer(rooms)
	t.Cleanup(func() {
		rooms.Close()
		web.Close()
	})
	return "ws://" + web.Listener.Addr().String() + "/TESTING?create"
}

func freeAddress(t *testing.T) string {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer socket.Close()
	return socket.LocalAddr().String()
}

// A desktop is one player's own X server, which the game's window fills.
type desktop struct {
	t       *testing.T
	display string
	game    *exec.Cmd
	output  *bufio.Scanner
}

func openDesktop(t *testing.T, game *exec.Cmd) desktop {
	number := await(t, start(t, exec.Command("Xvfb", "-displayfd", "1", "-screen", "0", "640x480x24", "-nolisten", "tcp", "-noreset")), "")
	d := desktop{t: t, display: ":" + number, game: game}
	d.output = start(t, d.on(game))
	return d
}

// quit ends the game as Ctrl-C would.
func (d desktop) quit() {
	require.NoError(d.t, d.game.Process.Signal(os.Interrupt))
	for d.output.Scan() {
	}
}

func (d desktop) ready() desktop {
	until(d.t, "the game draws", func() bool { return len(d.colours()) > 1 })
	d.do("mousemove 320 240")
	return d
}

func (d desktop) on(cmd *exec.Cmd) *exec.Cmd {
	cmd.Env = append(os.Environ(), "DISPLAY="+d.display)
	return cmd
}

func (d desktop) do(actions string) {
	run(d.t, d.on(exec.Command("xdotool", strings.Fields(actions)...)))
}

// press holds a key for long enough that a slow machine sees it.
func (d desktop) press(key string) { d.do("keydown " + key + " sleep 0.4 keyup " + key) }

// picture returns the screen below its line of text.
func (d desktop) picture() []byte {
	return run(d.t, d.on(exec.Command("import", "-silent", "-window", "root", "-crop", "640x440+0+40", "-depth", "8", "rgb:-")))
}

// colours counts the pixels of each colour on the whole screen.
func (d desktop) colours() map[[3]byte]int {
	counts := map[[3]byte]int{}
	for pixel := range slices.Chunk(run(d.t, d.on(exec.Command("import", "-silent", "-window", "root", "-depth", "8", "rgb:-"))), 3) {
		counts[[3]byte(pixel)]++
	}
	return counts
}

// keep saves a screenshot, which go test -artifacts leaves in place.
func (d desktop) keep(name string) {
	run(d.t, d.on(exec.Command("import", "-silent", "-window", "root", filepath.Join(d.t.ArtifactDir(), name+".png"))))
}

// steer has each player press a key, and requires that every screen shows the move
// and then comes to the same picture.
func steer(t *testing.T, players ...desktop) {
	for i, player := range players {
		witness := players[(i+1)%len(players)]
		settle(t, players)
		before := witness.picture()
		until(t, "a move is seen", func() bool {
			player.press([]string{"Right", "Down"}[i])
			return !bytes.Equal(before, witness.picture())
		})
	}
	settle(t, players)
	players[0].keep("steered")
}

func settle(t *testing.T, players []desktop) {
	until(t, "the screens agree", func() bool {
		return bytes.Equal(players[0].picture(), players[len(players)-1].picture())
	})
}
