package replay_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
	"github.com/instep-netcode/instep/wire"
)

type dice struct{ Sum uint8 }

func (d *dice) Step(f *lockstep.Frame[bool]) { d.Sum += uint8(f.Rand().Uint32()) }

type firstRecords map[sim.RecordKind][]byte

func (r firstRecords) Record(record sim.Record) error {
	if r[record.Kind] == nil {
		r[record.Kind] = append([]byte{}, record.Data...)
	}
	return nil
}

// A change to these bytes needs a new version of the format.
func TestRecordsAreAsThePageSays(t *testing.T) {
	records := firstRecords{}
	engine, err := lockstep.New(&dice{}, lockstep.Config{Game: "g", Create: true, Seed: 7, Recorder: records})
	require.NoError(t, err)
	for frame := range 31 {
		_, err := engine.Update(engine.Deadline(), frame >= 10)
		require.NoError(t, err)
	}
	engine.Leave()
	opening, err := wire.Decompress(nil, records[sim.RecordOpening], 1<<10)
	require.NoError(t, err)

	page, err := os.ReadFile("../../docs/replays.md")
	require.NoError(t, err)
	for name, data := range map[string][]byte{
		"opening, decompressed": opening, "checkpoint": records[sim.RecordRestart], "frames": records[sim.RecordFrames],
	} {
		row := fmt.Sprintf("| %s | `%x` |", name, data)
		assert.True(t, strings.Contains(string(page), row), "the page lacks %s", row)
	}
}
