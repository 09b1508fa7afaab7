package roster

import (
	"testing"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

func TestAMajoritySuspendsASilentMember(t *testing.T) {
	tb := newTable(t, 3)
	tb.split(3)
	tb.tick(1)
	tb.deliver(protocol.Prepare, 2)
	tb.True(tb.nodes[2].Frozen())
	tb.deliver(protocol.Promise, 1)
	tb.deliver(protocol.Offer, 2)
	tb.deliver(protocol.Accepted, 1)
	tb.deliver(protocol.Decided, 2)

	tb.Equal(tb.nodes[1].Roster, tb.nodes[2].Roster)
	tb.Equal([]int{1, 2}, tb.members(2))
	tb.False(tb.nodes[2].Frozen())
	tb.Equal(protocol.Seat(2), tb.nodes[2].Roster.Vacancies(ownerOf(3), protocol.Seats{}, true).Own)
}

func TestHalfIsNoMajority(t *testing.T) {
	tb := newTable(t, 4)
	tb.split(1, 2)
	tb.run(1, 2)
	tb.run(3, 4)
	for peer, n := range tb.nodes {
		tb.False(n.HasQuorum())
		tb.Len(tb.members(peer), 4)
	}
}

func TestHalfOfTheAcceptancesDecideNothing(t *testing.T) {
	tb := newTable(t, 4)
	tb.split(4)
	tb.tick(1)
	tb.deliver(protocol.Prepare, 2, 3)
	tb.deliver(protocol.Promise, 1)
	tb.deliver(protocol.Offer, 2)
	tb.deliver(protocol.Accepted, 1)
	tb.Len(tb.members(1), 4)
}

func TestOnlyOneReplacedMemberIsExcused(t *testing.T) {
	tb := newTable(t, 2)
	tb.split(2)
	tb.apply(1, 12, 2, nil)
	tb.True(tb.nodes[1].HasQuorum(), "one of two players can reload")

	// Members 2 and 3 may have decided something between them before they died.
	tb = newTable(t, 3)
	tb.split(1)
	tb.apply(1, 12, 2, nil)
	tb.apply(1, 13, 3, nil)
	tb.run(1)
	tb.Len(tb.members(1), 3)
}

// decideUnheard has members 1 and 2 kick member 3, with a decision that only member 1 knows.
func decideUnheard(tb *table, others ...protocol.PeerID) {
	tb.nodes[1].Kick(2)
	tb.tick(1)
	tb.deliver(protocol.Prepare, others...)
	tb.deliver(protocol.Promise, 1)
	tb.deliver(protocol.Offer, others...)
	tb.deliver(protocol.Accepted, 1)
	tb.deliver(protocol.Decided)
	tb.NotContains(tb.members(1), 3)
}

func TestANewProposerOffersWhatMayHaveBeenDecided(t *testing.T) {
	tb := newTable(t, 3)
	decideUnheard(tb, 2)
	tb.split(1)
	tb.tick(2)
	tb.deliver(protocol.Prepare, 3)
	tb.deliver(protocol.Promise, 2)
	tb.deliver(protocol.Offer, 3)
	tb.deliver(protocol.Accepted, 2)
	tb.Equal(tb.nodes[1].Roster, tb.nodes[2].Roster)
}

func TestAGoodbyeKeepsItsVote(t *testing.T) {
	// Of five, members 1, 2 and 4 accept a change. Then 2 and 4 leave, so that 3 and 5 are a majority of
	// those who remain, though neither has accepted anything.
	tb := newTable(t, 5)
	tb.nodes[1].SetPolicy(protocol.Closed)
	tb.tick(1)
	tb.deliver(protocol.Prepare, 2, 3, 4, 5)
	tb.deliver(protocol.Promise, 1)
	tb.deliver(protocol.Offer, 2, 4)
	tb.deliver(protocol.Accepted, 1)
	tb.deliver(protocol.Decided)
	tb.Equal(protocol.Closed, tb.nodes[1].Roster.Policy)

	tb.split(1)
	for _, leaver := range []protocol.PeerID{2, 4} {
		for _, stayer := range []protocol.PeerID{3, 5} {
			tb.nodes[stayer].Receive(leaver, tb.nodes[leaver].Goodbye(100), tb.now)
		}
	}
	tb.tick(3)
	tb.deliver(protocol.Prepare, 5)
	tb.deliver(protocol.Promise, 3)
	tb.deliver(protocol.Offer, 5)
	tb.deliver(protocol.Accepted, 3)
	tb.Equal(tb.nodes[1].Roster, tb.nodes[3].Roster)
}

func TestAPromiseShutsOutLowerBallots(t *testing.T) {
	tb := newTable(t, 3)
	tb.nodes[1].SetPolicy(protocol.Closed)
	tb.tick(1)
	tb.deliver(protocol.Prepare, 2, 3)
	tb.deliver(protocol.Promise, 1)
	offers := tb.letters
	tb.letters = nil
	tb.split(1)
	tb.tick(2)
	tb.deliver(protocol.Prepare, 3)

	tb.letters = offers
	tb.deliver(protocol.Offer, 2, 3)
	tb.deliver(protocol.Accepted, 1)
	tb.Equal(protocol.Open, tb.nodes[1].Roster.Policy)
}

func TestAStreamIsCutAtTheMostThatAnyStayerHolds(t *testing.T) {
	tb := newTable(t, 3)
	tb.nodes[2].cfg.Log.Append(2, 104, stream.Input, []byte{7})
	tb.holds(2, 3, 107)
	tb.split(3)
	tb.run(1, 2)
	tb.Equal(107, tb.nodes[1].Roster.Departure(3, 0).Cut)
	tb.Equal(tb.nodes[2].cfg.Log.Digest(200), tb.nodes[1].cfg.Log.Digest(200))
}

func TestAKickedMemberKeepsAllThatItHasWritten(t *testing.T) {
	tb := newTable(t, 2)
	tb.holds(2, 2, 109)
	tb.nodes[1].Kick(1)
	tb.run(1, 2)
	tb.Equal(109, tb.nodes[1].Roster.Departure(2, 0).Cut)
	tb.True(tb.nodes[1].Roster.Bans(2))
}

func TestEveryStayerMustPromiseBeforeACut(t *testing.T) {
	tb := newTable(t, 5)
	tb.split(5)
	tb.run(1, 2, 3)
	tb.Len(tb.members(1), 5, "member 4 may have confirmed more of member 5's stream")
	tb.Greater(tb.nodes[1].Roster.Epoch, 1, "an unchanged roster ends each freeze")
}

func TestAMemberThatAnyStayerHearsIsNotSuspended(t *testing.T) {
	tb := newTable(t, 3)
	tb.silent[[2]protocol.PeerID{1, 3}] = true
	tb.run(1, 2)
	tb.Len(tb.members(1), 3)
}

func TestAFrozenMemberConfirmsNothing(t *testing.T) {
	tb := newTable(t, 3)
	tb.Equal(100, tb.nodes[2].Confirm())
	tb.split(3)
	tb.tick(1)
	tb.deliver(protocol.Prepare, 2)
	tb.nodes[2].cfg.Log.SetHorizon(protocol.FirstSeats(3), 120)
	tb.Equal(100, tb.nodes[2].Confirm())
}

func TestTheVotersOfABallotNeverShrink(t *testing.T) {
	// Members 1 and 2 have accepted. Two goodbyes then leave three voters, but two acceptances of the
	// five that were asked are still no majority.
	tb := newTable(t, 5)
	tb.nodes[1].SetPolicy(protocol.Closed)
	tb.tick(1)
	tb.deliver(protocol.Prepare, 2, 3, 4, 5)
	tb.deliver(protocol.Promise, 1)
	tb.deliver(protocol.Offer, 2)
	for _, leaver := range []protocol.PeerID{4, 5} {
		tb.nodes[1].Receive(leaver, tb.nodes[leaver].Goodbye(100), tb.now)
	}
	tb.deliver(protocol.Accepted, 1)
	tb.Equal(1, tb.nodes[1].Roster.Epoch)
}

func TestANewcomerStartsAfterEveryStayersHorizon(t *testing.T) {
	tb := newTable(t, 2)
	tb.holds(2, 2, 130)
	tb.apply(1, 9, 9, ready)
	tb.run(1, 2)
	tb.GreaterOrEqual(tb.nodes[2].Roster.Member(9).Start, 130)
	tb.Equal(protocol.Seat(2), tb.nodes[2].Roster.Member(9).Seats)
}

func TestANewcomersLogMustReachBackToWhatAStayerLacks(t *testing.T) {
	tb := newTable(t, 2)
	tb.holds(2, 1, 60)
	tb.apply(1, 9, 9, func(a *protocol.Application) { a.Ready, a.First = true, 80 })
	tb.run(1, 2)
	tb.Len(tb.members(1), 2)
	tb.LessOrEqual(tb.nodes[1].Roster.Epoch, 3, "it does not keep the members frozen by asking")
}

func TestOnlyAMemberCanChangeTheRoster(t *testing.T) {
	tb := newTable(t, 2)
	forged := tb.nodes[1].Roster
	forged.Epoch++
	forged.Members = []protocol.Member{{Peer: 9, Seats: protocol.Seat(0)}}
	for step := range protocol.Farewell + 1 {
		for _, stamp := range []protocol.Stamp{forged.Stamp, tb.nodes[1].Roster.Stamp, {Match: 1}} {
			vote := protocol.Vote{Number: 1 << 40, Change: &protocol.Change{Next: forged}}
			tb.nodes[1].Receive(9, &protocol.Ballot{Step: step, Stamp: stamp, Number: vote.Number, Vote: vote}, tb.now)
		}
	}
	tb.Equal([]int{1, 2}, tb.members(1))
	tb.False(tb.nodes[1].Busy())
	for _, l := range tb.letters {
		tb.Nil(l.ballot.Vote.Change, "a stranger is not told the lineage")
	}
}

func TestAWithdrawalUndoesASeatThatIsBeingDecided(t *testing.T) {
	tb := newTable(t, 2)
	tb.apply(1, 9, 9, ready)
	tb.tick(1)
	tb.deliver(protocol.Prepare, 2)
	tb.deliver(protocol.Promise, 1)
	tb.Equal(protocol.Withdrawn, tb.apply(1, 9, 9, func(a *protocol.Application) { a.Withdrawn = true }))
	tb.Equal(protocol.Withdrawn, tb.apply(1, 9, 9, ready), "a late copy of the request changes nothing")
	tb.deliver(protocol.Offer, 2)
	tb.deliver(protocol.Accepted, 1)
	tb.deliver(protocol.Decided, 2)
	tb.Equal([]int{1, 2, 9}, tb.members(1))
	tb.run(1, 2)
	tb.Equal([]int{1, 2}, tb.members(2))
	tb.Empty(tb.nodes[2].Roster.Kept)
}

func TestAMemberWithNoSeatVotesAndCanBeRemoved(t *testing.T) {
	tb := newTable(t, 3)
	r := tb.nodes[1].Roster
	r.Members[0].Seats = protocol.Seats{}
	for peer := range tb.nodes {
		tb.sit(peer, r)
	}
	tb.split(3)
	tb.run(1, 2)
	tb.Equal([]int{1, 2}, tb.members(2))

	tb.nodes[2].Receive(1, tb.nodes[1].Goodbye(0), tb.now)
	tb.run(2)
	tb.Equal([]int{2}, tb.members(2))
}
