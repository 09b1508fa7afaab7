package netcode

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSpoolIsBoundedAndLeavesNoGap(t *testing.T) {
	const piece = 1 << 20
	r, w := io.Pipe()
	s, data := spool{out: w}, make([]byte, piece)
	for range maxSpooled/piece + 1 {
		_, err := s.Write(data)
		require.NoError(t, err)
	}
	_, err := s.Write(data)
	require.ErrorIs(t, err, errSpoolFull)

	_, err = io.CopyN(io.Discard, r, maxSpooled+piece)
	require.NoError(t, err, "what was taken is written")
	_, err = s.Write(data)
	assert.ErrorIs(t, err, errSpoolFull)
	assert.ErrorIs(t, s.finish(), errSpoolFull)
}
