package defences

import (
	"bytes"
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/replay"
)

var update = flag.Bool("update", false, "record the matches in testdata again")

// fuses reports whether this build adds a product without rounding it.
func fuses() bool { return multiplyAdd(1+0x1p-30, 1+0x1p-30, -(1+0x1p-29)) != 0 }

// These matches were recorded on a machine that does not fuse. tests/portable/run
// plays them on both kinds.
func TestAcrossMachines(t *testing.T) {
	t.Log("this build fuses:", fuses())
	assert.NoError(t, verify[Sound](t, "testdata/sound.replay"))
	for _, err := range []error{verify[FusedFloat](t, "testdata/fused.replay"), verify[InexactMath](t, "testdata/inexact.replay")} {
		if fuses() {
			assert.ErrorIs(t, err, lockstep.ErrDesync)
		} else {
			assert.NoError(t, err)
		}
	}
}

func verify[S any, G lockstep.Game[S, uint8]](t *testing.T, path string) error {
	if *update {
		require.False(t, fuses())
		var file bytes.Buffer
		opts := locksteptest.Options[uint8]{Frames: 1700, Config: lockstep.Config{Recorder: replay.NewRecorder(&file)}}
		require.NoError(t, locksteptest.Audit(G(new(S)), opts))
		require.NoError(t, os.WriteFile(path, file.Bytes(), 0o644))
	}
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	player, err := replay.Open(file, G(new(S)), lockstep.Config{})
	require.NoError(t, err)
	require.Greater(t, player.Frames(), 1000)
	return player.Verify()
}
