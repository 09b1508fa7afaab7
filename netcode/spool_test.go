package netcode

import (
	"io"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSpoolIsBoundedAndLeavesNoGap(t *testing.T) {
	const piece = 1 << 20
	r, w := io.Pipe()
	s, data := newSpool(w), make([]byte, piece)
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

func TestAWriterThatHangsIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		defer r.Close()
		s := newSpool(w)
		for range 3 {
			_, err := s.Write([]byte{1})
			require.NoError(t, err)
		}
		// A writer that is merely slow is waited for.
		time.AfterFunc(spoolPatience-time.Second, func() { _, _ = r.Read(make([]byte, 1)) })
		began := time.Now()
		require.ErrorIs(t, s.finish(), os.ErrDeadlineExceeded)
		require.Equal(t, 2*spoolPatience-time.Second, time.Since(began))
	})
}
