package mesh

import (
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/schedule"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHowLongAMemberWaitsForAMajority(t *testing.T) {
	const cutAt, keepSeat, never = time.Minute, 2 * time.Minute, time.Hour
	wait := func(lostAt, backAt time.Duration, hearsAnybody bool) time.Duration {
		var q quorum
		var w Witness
		for now := time.Duration(0); ; now += time.Second {
			w.Set(now < lostAt || now >= backAt, now)
			q.note(now <= cutAt, hearsAnybody, &w, now)
			if q.isOverdue(protocol.Patience, keepSeat, now) {
				return now - cutAt - time.Second
			}
		}
	}
	assert.Equal(t, protocol.Patience, wait(never, never, false), "it still reaches the server")
	assert.Equal(t, keepSeat, wait(cutAt+5*time.Second, never, false), "it is offline")
	assert.Equal(t, protocol.Patience, wait(cutAt/2, never, false), "the server was already down")
	assert.Equal(t, protocol.Patience, wait(cutAt, never, true), "it hears some other member")
	assert.Equal(t, time.Minute+protocol.Patience, wait(cutAt, 2*cutAt, false), "it is back, and looks again")
}

func TestAFrameIsFinalOnceEveryMemberHasConfirmedIt(t *testing.T) {
	log := stream.NewLog(stream.NewLayout(nil, func([]byte) bool { return true }))
	log.Reset(protocol.Base{Frame: 100, Inputs: make([][]byte, 3)})
	var admission protocol.Admission
	for seat := range 3 {
		member := protocol.Member{Peer: protocol.PeerID(seat + 1), ID: protocol.MemberID(seat), Seats: protocol.Seat(seat), Start: 99}
		admission.Change.Next.Members = append(admission.Change.Next.Members, member)
	}
	cfg := Config{
		Post: new(protocol.Post), Log: log, Writer: schedule.New(nil), Playhead: new(clock.Playhead),
		Time: new(clock.Time), Witness: new(Witness), FrameRate: 60, Window: 8,
	}
	m := Enter(cfg, &admission, &protocol.Application{Peer: 1, Players: [][]byte{{}}}, 100)
	log.SetHorizon(log.Every(), 120)
	m.Exchange.Link(2).Confirmed = 115
	m.Exchange.Link(3).Confirmed = 110
	m.Hold(true)
	m.Play(1, 8)
	require.Equal(t, 100, m.Confirmed, "a member that has just woken confirms nothing")
	m.Hold(false)
	m.Play(1, 8)
	require.Equal(t, []int{120, 110}, []int{m.Confirmed, m.Final})
}
