package protocol

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/instep-netcode/instep/wire"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestControlMessagesAreAsTheProtocolPageSays(t *testing.T) {
	page, err := os.ReadFile("../../../docs/protocol.md")
	require.NoError(t, err)
	stamp, feed := Stamp{Match: 0x1234, Epoch: 2}, FeedID{Request: 1, Grant: 2}
	tail := Segment{Seats: Seat(1), From: 990, To: 1000, Actions: []byte{0}}
	change := Change{
		Next:  Roster{Stamp: stamp, Members: []Member{{Peer: 1, ID: 3, Seats: Seat(127)}}, Floor: 1001},
		Edits: []Edit{{Seat: 1, Frame: 1000, Move: Leave}},
	}
	messages := map[string]wire.Message{
		"hello":        Hello{Identity: Identity{Game: "g", FrameRate: 60, Input: 1}, SentAt: 7},
		"answer":       Answer{SentAt: 7, Role: Playing, Side: &Side{Stamp: stamp, Size: 2}, Load: Load{CanFeed: true}},
		"subscription": Subscription{Request: 1, Match: 0x1234, Spectator: true},
		"piece":        Piece{FeedID: feed, Lane: SnapshotLane, Number: 3, Data: []byte{4}},
		"receipt":      Receipt{FeedID: feed, Lanes: [Lanes]Received{{Next: 3, Later: []byte{4}}}},
		"dismissal":    Dismissal{Request: 1, ByFeeder: true},
		"join request": JoinRequest{Match: 0x1234, Application: Application{Peer: 2, Players: [][]byte{{0, 0}}, Holds: 990, Ready: true}},
		"join reply":   JoinReply{Request: 1, Outcome: Full},
		"welcome":      Welcome{Request: 1, Head: 1000, Admission: Admission{Epoch: 2, Change: change, Streams: []Segment{tail}}},
		"ballot":       Ballot{Step: Promise, Stamp: stamp, Number: 1<<32 | 1, Horizon: 1003, Tails: []Segment{tail}},
		"desync":       DesyncReport{Frame: 1000, Number: 960, Field: "X", Senders: "1", Receivers: "2"},
		"relay":        Relay{From: 1, To: 3, Message: []byte{9}},
		"fragment":     Fragment{Hash: 5, Last: 1, Data: []byte{9}},
		"resize":       Resize{Revision: 1, Drop: Seat(2), Holds: 990},
		"seat request": SeatRequest{Match: 0x1234, Turn: 1, Application: Application{Peer: 2, Players: [][]byte{{0, 0}}, Ready: true}},
		"promotion":    Promotion{},
		"attendance":   Attendance{Seats: Seat(127)},
		"retain":       Retain{Frame: 1000},
	}
	require.Len(t, messages, len(registry.Names()), "every message needs a vector")
	for name, message := range messages {
		var post Post
		post.Send(1, message)
		row := fmt.Sprintf("| %s | `%x` |", name, post.Drain()[0].Data)
		assert.True(t, strings.Contains(string(page), row), "the page lacks %s", row)
	}
}

func TestSeatsActAsASet(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var seats Seats
		model := map[int]bool{}
		for range rng.IntN(200) {
			if seat := rng.IntN(MaxSeats); rng.IntN(3) > 0 {
				seats.Add(Seat(seat))
				model[seat] = true
			} else {
				seats.Remove(Seat(seat))
				delete(model, seat)
			}
		}
		want, n := slices.Sorted(maps.Keys(model)), rng.IntN(MaxSeats+1)
		require.Equal(t, want, slices.Collect(seats.All), "seed %d", seed)
		require.Len(t, want, seats.Len(), "seed %d", seed)
		require.Equal(t, n, FirstSeats(n).Len(), "seed %d", seed)
		require.False(t, seats.Has(-1) || seats.Has(MaxSeats), "seed %d", seed)
		if len(want) > 0 {
			require.Equal(t, want[0], seats.First(), "seed %d", seed)
			require.Equal(t, want[len(want)-1] < n, seats.Within(FirstSeats(n)), "seed %d", seed)
		}
	}
}

func TestAProofIsOfNoUseToAnotherPeerOrMatch(t *testing.T) {
	secret := [16]byte{1}
	key, thiefs := NewKey(secret, 10), NewKey([16]byte{2}, 10)
	claim, proof := key.Claim(), key.Prove(2)
	restarted, elsewhere := NewKey(secret, 10).Claim(), NewKey(secret, 11).Claim()
	stolen, thief := thiefs.Claim(), thiefs.Prove(4)
	assert.True(t, proof.Verify(claim, 10, 2))
	assert.Equal(t, claim, restarted)
	assert.NotEqual(t, claim, elsewhere)
	assert.NotEqual(t, claim, stolen)
	assert.False(t, proof.Verify(claim, 10, 4), "another peer")
	assert.False(t, proof.Verify(claim, 11, 2), "another match")
	assert.False(t, thief.Verify(claim, 10, 4), "another key")
	assert.False(t, (*Proof)(nil).Verify(claim, 10, 2))
}

// line routes peers 1 to 3, of which 1 and 3 reach each other only through 2.
type line PeerID

func (line) CountSent(PeerID, int) {}

func (l line) Route(to PeerID) PeerID {
	switch {
	case to > 3:
		return 0
	case l == 2:
		return to
	}
	return 2
}

func TestALongMessageCrossesARelayInFragments(t *testing.T) {
	posts := map[PeerID]*Post{}
	for self := PeerID(1); self <= 3; self++ {
		posts[self] = &Post{Self: self, Routes: line(self)}
	}
	long := Ballot{Tails: []Segment{{Actions: bytes.Repeat([]byte{7}, 5000)}}}
	posts[1].Send(3, long)
	relayed := slices.DeleteFunc(posts[1].Drain(), func(d Datagram) bool { return d.To != 2 })
	slices.Reverse(relayed)
	for _, d := range relayed {
		require.LessOrEqual(t, len(d.Data), MaxDatagram)
		_, drop := posts[2].Open(9, d.Data)
		require.Equal(t, Stranger, drop, "only a member may use a relay")
		_, drop = posts[2].Open(1, d.Data)
		require.Equal(t, Kept, drop)
	}
	var letter Letter
	for _, d := range posts[2].Drain() {
		require.Nil(t, letter.Message)
		letter, _ = posts[3].Open(2, d.Data)
	}
	require.EqualValues(t, 1, letter.From)
	require.Equal(t, long.Tails, letter.Message.(Ballot).Tails)
}

func TestAnotherVersionIsRecognised(t *testing.T) {
	var post Post
	letter, _ := post.Open(2, []byte{KindControl, 'I', 'n', 1, 0})
	require.Equal(t, OtherVersion{Version: 1}, letter.Message)
}
