package sim

import (
	"testing"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type recordedFrames []int

func (f *recordedFrames) Record(r Record) error {
	*f = append(*f, r.Frame)
	return nil
}

func TestARecordingStopsWholeAtTheLastFrame(t *testing.T) {
	const first = protocol.LastFrame - 10
	log := stream.NewLog(stream.NewLayout(nil, nil))
	log.Reset(protocol.Base{Frame: first, Inputs: make([][]byte, 1)})
	var frames recordedFrames
	r := recording{out: &frames, log: log, open: true, next: first, sum: stream.NoSum}

	r.frames(first + 5)
	require.NoError(t, r.takeError())
	r.frames(first + 20)
	assert.ErrorIs(t, r.takeError(), errTooLong)
	r.frames(first + 30)
	assert.NoError(t, r.takeError())
	assert.Equal(t, recordedFrames{first + 5, protocol.LastFrame}, frames)
}
