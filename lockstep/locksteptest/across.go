package locksteptest

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/internal/arithmetic"
	"github.com/instep-netcode/instep/lockstep/replay"
)

const (
	// replayVariable names the file to verify, in a test that AcrossMachines has started.
	replayVariable = "LOCKSTEPTEST_REPLAY"
	// That test prints one of these, if it reaches the replay.
	verified = "this machine agrees with the recording"
	differs  = "this machine differs from the recording"
)

// AcrossMachines checks that a game computes the same on other kinds of machine, which
// are all five unless some are named. It records a match here. Then, in a subtest for
// each machine, it builds the calling test for that machine and runs it there, where
// the same call verifies the recording. A machine that cannot run here fails its
// subtest, which says what to install.
//
// Under "instep go test", every build has exact floats; under "go test", none has. The
// test's package must build without cgo, and the test must not change its directory.
func AcrossMachines[S, I any, G lockstep.Game[S, I]](t *testing.T, newState func() G, opts Options[I], machines ...Machine) {
	t.Helper()
	if len(machines) == 0 {
		machines = []Machine{AMD64, AMD64v3, I386, ARM64, Wasm}
	}
	recording := sync.OnceValues(func() ([]byte, error) { return record[S](newState(), opts) })
	for _, machine := range machines {
		t.Run(string(machine), func(t *testing.T) {
			t.Helper()
			var err error
			if path := os.Getenv(replayVariable); path != "" {
				err = verifyHere[S, I](path, newState(), opts.Config)
			} else {
				err = verifyOn(t, machine, recording)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

// record plays a match offline, and returns its replay.
func record[S, I any, G lockstep.Game[S, I]](state G, opts Options[I]) ([]byte, error) {
	m, err := newMatch[S, I, G](opts)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	cfg := m.Config
	cfg.Create, cfg.Delay, cfg.Recorder = true, lockstep.FixedDelay(0), replay.NewRecorder(&file)
	peer, err := m.room.Add(state, cfg)
	if err != nil {
		return nil, err
	}
	if err := m.run(); err != nil {
		return nil, err
	}
	peer.Quit()
	return file.Bytes(), peer.Err
}

// verifyOn runs the test t on another machine, and gives it the recording.
func verifyOn(t *testing.T, machine Machine, recording func() ([]byte, error)) error {
	file, err := recording()
	if err != nil {
		return err
	}
	work := t.TempDir()
	path := filepath.Join(work, "match.replay")
	if err := os.WriteFile(path, file, 0o666); err != nil {
		return err
	}
	output, err := machine.runTest(t, work, replayVariable+"="+path)
	switch {
	case bytes.Contains(output, []byte(differs)):
		return fmt.Errorf("%w\n%s", err, advice())
	case err == nil && !bytes.Contains(output, []byte(verified)):
		return fmt.Errorf("on %s, the test did not reach AcrossMachines:\n%s", machine, output)
	default:
		return err
	}
}

func verifyHere[S, I any, G lockstep.Game[S, I]](path string, state G, cfg lockstep.Config) error {
	file, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	player, err := replay.Open[S, I](file, state, cfg)
	if err != nil {
		return fmt.Errorf("%s: %w", differs, err)
	}
	if err := player.Verify(); err != nil {
		return fmt.Errorf("%s: %w", differs, cmp.Or(firstDifference(player), err))
	}
	fmt.Println(verified)
	return nil
}

// firstDifference plays straight through, whereas Verify starts from the last keyframe.
func firstDifference[S, I any](player *replay.Player[S, I]) error {
	if err := player.Seek(0); err != nil {
		return err
	}
	_, err := player.Update(math.MaxInt64)
	return err
}

func advice() string {
	if arithmetic.Exact() {
		return "Look for an int beyond 32 bits, a float converted to an integer that cannot hold it, or the bits of a NaN; run stepvet too."
	}
	return `If the game uses floats, build it with "instep go build", and run this test with "instep go test".`
}
