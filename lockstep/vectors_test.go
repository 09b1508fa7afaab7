package lockstep

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/instep-netcode/instep/lockstep/internal/feed"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func assertPinned(t *testing.T, name string, data []byte) {
	page, err := os.ReadFile("../docs/protocol.md")
	require.NoError(t, err)
	row := fmt.Sprintf("| %s | `%x` |", name, data)
	assert.True(t, strings.Contains(string(page), row), "the page lacks %s", row)
}

func TestControlMessagesAreAsTheProtocolPageSays(t *testing.T) {
	stamp := protocol.Stamp{Match: 0x1234, Epoch: 2}
	tail := protocol.Segment{Seats: protocol.Seat(1), From: 990, To: 1000, Actions: []byte{0}}
	change := protocol.Change{
		Next:  protocol.Roster{Stamp: stamp, Members: []protocol.Member{{Peer: 1, Seats: protocol.Seat(0)}}, Floor: 1001},
		Edits: []protocol.Edit{{Seat: 1, Frame: 1000, Move: protocol.Leave}},
	}
	for name, message := range map[string]wire.Message{
		"hello":        hello{Identity: protocol.Identity{Game: "g", FrameRate: 60, Input: 1}, SentAt: 7},
		"answer":       answer{SentAt: 7, Role: seated, Match: &matchInfo{Stamp: stamp, Size: 2, CanFeed: true}},
		"subscription": subscription{Request: 1, Match: 0x1234, Spectator: true},
		"piece":        feed.Piece{ID: feed.ID{Request: 1, Grant: 2}, Number: 3, Data: []byte{4}},
		"receipt":      feed.Receipt{ID: feed.ID{Request: 1, Grant: 2}, Next: 3, Later: 4},
		"dismissal":    dismissal{Request: 1, ByFeeder: true},
		"request":      request{Match: 0x1234, Application: protocol.Application{Peer: 2, Players: [][]byte{{0, 0}}, Holds: 990, Ready: true}},
		"verdict":      verdict{Request: 1, Verdict: protocol.Full},
		"welcome":      welcome{Request: 1, Head: 1000, Welcome: protocol.Admission{Epoch: 2, Change: change, Streams: []protocol.Segment{tail}}},
		"ballot":       protocol.Ballot{Step: protocol.Promise, Stamp: stamp, Number: 1<<32 | 1, Horizon: 1003, Tails: []protocol.Segment{tail}},
		"desync":       desyncReport{Frame: 1000, Number: 960, Field: "X", Senders: "1", Ours: "2"},
		"relay":        relay{From: 1, To: 3, Message: []byte{9}},
		"fragment":     fragment{Hash: 5, Last: 1, Data: []byte{9}},
	} {
		data, err := controls.Append(slices.Clone(controlHeader), message)
		require.NoError(t, err)
		assertPinned(t, name, data)
	}
}
