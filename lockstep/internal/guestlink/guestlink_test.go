package guestlink

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	up = Up{
		Turn: 1, Sequence: 2, Missing: true, Holds: 990, First: 7, Frame: 1000,
		Actions: []stream.Seated{{Seat: 100, Action: stream.Action{Kind: stream.Input, Data: []byte{5}}}},
	}
	down = Down{Turn: 1, End: 1000, Unsettled: 3, HasReceived: true, Received: 8, HasEcho: true, Echo: Echo{2, 1.5, 9 * time.Millisecond}, Frames: []byte{1}}
)

func TestDatagramsAreAsTheProtocolPageSays(t *testing.T) {
	page, err := os.ReadFile("../../../docs/protocol.md")
	require.NoError(t, err)
	for name, data := range map[string][]byte{"up": up.Append(nil), "down": down.Append(nil)} {
		row := fmt.Sprintf("| %s | `%x` |", name, data)
		assert.True(t, strings.Contains(string(page), row), "the page lacks %s", row)
	}
	var gotUp Up
	var gotDown Down
	require.True(t, gotUp.Read(up.Append(nil)) && gotDown.Read(down.Append(nil)))
	require.Equal(t, up, gotUp)
	require.Equal(t, down, gotDown)
}

func FuzzDatagrams(f *testing.F) {
	f.Add(up.Append(nil))
	f.Add(down.Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Up
		if first.Read(data) {
			require.True(t, second.Read(first.Append(nil)))
			require.Equal(t, first, second)
		}
		if d := new(Down); d.Read(data) {
			require.Less(t, len(d.Frames), len(data))
		}
	})
}

func TestAnAllowanceComesBackAtItsRateAndIsNotSavedUp(t *testing.T) {
	var a Allowance
	a.Spend(protocol.GuestRate-4, time.Hour)
	require.Equal(t, protocol.GuestRate, a.Spent(time.Hour))
	require.Equal(t, protocol.GuestRate/4, a.Spent(time.Hour+750*time.Millisecond))
	require.Zero(t, a.Spent(2*time.Hour))
}
