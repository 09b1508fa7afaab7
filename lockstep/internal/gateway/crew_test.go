package gateway

import (
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/seating"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/stretchr/testify/require"
)

// situation returns that of the last member, whose gateways have so many guests each. Later guests are nearer.
func situation(loads ...int) Situation {
	newLog := func(seats int) *stream.Log {
		log := stream.NewLog(stream.NewLayout(nil, nil))
		log.Reset(protocol.Base{Inputs: make([][]byte, seats)})
		return log
	}
	r := seating.Resolver{Table: seating.NewTable(0, protocol.MaxSeats), Batches: newLog(protocol.MaxMembers), Log: newLog(protocol.MaxSeats)}
	s := Situation{Table: r.Table, Roster: new(protocol.Roster), Self: protocol.PeerID(len(loads))}
	next := protocol.PeerID(100)
	for via, load := range loads {
		s.Roster.Members = append(s.Roster.Members, protocol.Member{Peer: protocol.PeerID(via + 1), Seats: protocol.Seat(via)})
		s.Guests = nil
		for range load {
			next++
			a := protocol.Application{Peer: next, Owner: protocol.Owner{Claim: protocol.Claim{byte(next)}}, Players: [][]byte{{1}}}
			batch := seating.Batch{Requests: []seating.Request{{Guest: a}}}
			batch.Write(r.Batches, via, r.Table.Frame)
			r.Resolve(r.Table.Frame + 1)
			s.Guests = append(s.Guests, Candidate{Peer: next, Trip: time.Second - time.Duration(next), IsAble: true})
		}
	}
	return s
}

func TestTheBusiestMemberPromotesItsNearestFitGuest(t *testing.T) {
	s := situation(1, 3)
	s.Guests[2].IsUnfit = true
	var c Crew
	require.EqualValues(t, 103, c.Review(s, 0).Promote)
	c.Review(s, protocol.PromotionLife+1)
	require.EqualValues(t, 102, c.Nominee(), "the first has not come")

	var other Crew
	require.Zero(t, other.Review(situation(3, 1), 0).Promote)
	require.EqualValues(t, 104, other.Review(situation(3, 1), 2*protocol.PromotionLife).Promote, "the busiest has found nobody")

	require.Zero(t, new(Crew).Review(situation(12, 12, 12), 0))
	require.NotZero(t, new(Crew).Review(situation(12, 12, 13), 0).Promote)
}

func TestAMemberShedsItsExcessEverMoreSeldom(t *testing.T) {
	var c Crew
	var shedAt []time.Duration
	for now := time.Duration(0); now < 10*time.Second; now += time.Second {
		if dismissed := c.Review(situation(2, 2, 14), now).Dismiss; len(dismissed) > 0 {
			require.Len(t, dismissed, 8)
			shedAt = append(shedAt, now/time.Second)
		}
	}
	require.Equal(t, []time.Duration{1, 2, 4, 8}, shedAt)
}

func TestAStrainedMemberFindsItsSuccessorBeforeItStepsDown(t *testing.T) {
	var c Crew
	three, four := situation(2, 2, 2), situation(2, 2, 0, 1)
	three.IsStrained = true
	require.Zero(t, c.Review(three, 0))
	require.Equal(t, Plan{Promote: 106}, c.Review(three, protocol.UnfitAfter+1))
	require.True(t, c.Review(four, protocol.UnfitAfter+time.Second).StepsDown)
}
