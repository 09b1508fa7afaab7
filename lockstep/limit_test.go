package lockstep

import (
	"testing"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/stretchr/testify/require"
)

type idleGame struct{}

func (*idleGame) Step(*Frame[bool]) {}

func TestAMatchEndsPlainlyBeforeItsLastFrame(t *testing.T) {
	e, err := New(&idleGame{}, Config{Create: true})
	require.NoError(t, err)
	_, err = e.Update(0, false)
	require.NoError(t, err)
	// Playing that far would take minutes.
	e.peer.playhead.Head = protocol.LastFrame - protocol.MaxLead
	_, err = e.Update(e.Deadline(), false)
	require.ErrorIs(t, err, ErrTooLarge)
	require.ErrorContains(t, err, "207 days")
	require.Equal(t, Failed, e.Phase())
}
