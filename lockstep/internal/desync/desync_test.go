package desync

import (
	"testing"
	"time"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// odd has member 1 of some compare its checksum, 7, with the others' votes, of which 0 is missing.
func odd(j *Judge, frame int, now time.Duration, votes ...uint16) protocol.Members {
	var r protocol.Roster
	var sums Checksums
	sums.Add(Checksum{Frame: frame, Shared: 7}, true)
	for id, vote := range votes {
		r.Members = append(r.Members, protocol.Member{ID: protocol.MemberID(id)})
		if vote != 0 && id != 1 {
			j.Note(protocol.MemberID(id), frame, vote, 0)
		}
	}
	_, winners := j.Compare(&sums, &r, 0, now)
	return winners
}

func TestWhoHeals(t *testing.T) {
	assert.Zero(t, odd(NewJudge(1), 30, 0, 7, 7, 7), "all agree")
	assert.Zero(t, odd(NewJudge(1), 30, 0, 9, 7, 7), "another is the odd one")
	assert.EqualValues(t, 0b101, odd(NewJudge(1), 30, 0, 9, 7, 9))
	assert.EqualValues(t, 0b1001, odd(NewJudge(1), 30, 0, 9, 7, 7, 9), "a tie goes to the group of the first member")
}

func TestAMissingVoteDelaysHealingButCannotBlockIt(t *testing.T) {
	j := NewJudge(1)
	assert.Zero(t, odd(j, 30, 0, 9, 7, 0))
	assert.True(t, j.IsDue(30) && j.Insists(0))
	assert.Zero(t, odd(j, 30, time.Second, 9, 7, 0))
	assert.False(t, j.HasAgreed(30))
	assert.Zero(t, odd(j, 60, time.Second, 9, 7, 0))
	assert.EqualValues(t, 1, odd(j, 90, time.Second, 9, 7, 0))
}

func TestAFollowerVerifiesChecksumsAsItReachesThem(t *testing.T) {
	var sums Checksums
	sums.Expect(stream.Sum{Frame: 30, Value: 1})
	sums.Expect(stream.Sum{Frame: 60, Value: 2})
	sums.Add(Checksum{Frame: 30, Shared: 1}, true)
	require.Nil(t, sums.Verify())
	sums.Add(Checksum{Frame: 60, Shared: 3}, true)
	require.Equal(t, 60, sums.Verify().Frame)
}

func TestHealingTooOftenIsAnError(t *testing.T) {
	var h Healer
	heal := func(now time.Duration) error {
		h.Open(Dispute{})
		return h.Close(game.Desync{}, now)
	}
	for minute := range time.Duration(3) {
		for range protocol.MaxHealings {
			require.NoError(t, heal(minute*2*time.Minute))
		}
	}
	require.ErrorIs(t, heal(4*time.Minute), protocol.ErrDesync)
}
