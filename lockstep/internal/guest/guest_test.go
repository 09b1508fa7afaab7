package guest

import (
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/guestlink"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/stretchr/testify/require"
)

func newOutbox(fields ...stream.Field) *outbox {
	log := stream.NewLog(stream.NewLayout(fields, func([]byte) bool { return true }))
	log.Reset(protocol.Base{Inputs: make([][]byte, 2)})
	return &outbox{Log: log}
}

func TestAnActionIsKeptUntilItIsFinal(t *testing.T) {
	o := newOutbox()
	for frame := range 3 {
		o.Append(1, 10+frame, stream.Command, []byte{byte(frame)})
	}
	o.confirm(1, 11, 0)
	o.confirm(3, 13, 11)
	require.False(t, o.continues(0, protocol.Seat(1)), "the first is final, and forgotten")
	require.False(t, o.continues(1, protocol.Seat(0)), "its seat has gone")
	require.True(t, o.continues(1, protocol.Seat(1)))

	o.confirm(1, 11, 11) // A cut has lost the other two.
	actions, frame, _ := o.unsent(nil)
	require.Equal(t, []int{2, 11}, []int{len(actions), frame})
}

func TestActionsGoAgainIfTheGatewayHasForgottenThem(t *testing.T) {
	o := newOutbox()
	for frame := range 3 {
		o.Append(1, frame, stream.Command, []byte{byte(frame)})
	}
	o.acknowledge(3, 0)
	o.acknowledge(1, 100*time.Millisecond)
	actions, _, _ := o.unsent(nil)
	require.Empty(t, actions, "that count was only overtaken")

	o.acknowledge(1, 4*time.Second)
	actions, _, _ = o.unsent(nil)
	require.Len(t, actions, 2)
}

func TestOnlyAWrongGuessChangesTheLog(t *testing.T) {
	o := newOutbox()
	confirm := func(frame, applied int, input byte) int {
		o.Retract()
		o.Log.Append(1, frame, stream.Input, []byte{input})
		o.SetHorizon(o.Every(), frame+1)
		o.confirm(applied, frame+1, 0)
		o.guess(frame + 1)
		return o.TakeChanged()
	}
	for i := range 3 {
		o.Append(1, 10+i, stream.Input, []byte{byte(i)})
	}
	o.guess(0)
	require.Equal(t, 10, o.TakeChanged())
	require.Equal(t, protocol.Never, confirm(10, 1, 0))
	require.Equal(t, 11, confirm(13, 2, 1), "it landed late")
	require.Equal(t, 14, o.Streams[1].Last(), "and so will the next")
	require.Equal(t, protocol.Never, confirm(14, 3, 2))
}

func TestAWideInputTravelsAsItsChanges(t *testing.T) {
	fields := make([]stream.Field, 400)
	for i := range fields {
		fields[i].Bits = 8
	}
	o, input := newOutbox(fields...), make([]byte, len(fields))
	for frame := range 2 {
		input[7]++
		o.Append(0, frame, stream.Input, input)
	}
	actions, _, weight := o.unsent(nil)
	require.Less(t, weight, len(input)+30)
	o.Log.Append(0, 0, stream.Input, actions[0].Data)
	expanded, ok := o.Expand(0, actions[1].Data)
	require.True(t, ok)
	require.Equal(t, input, expanded)
}

func TestTheAimCoversJitterAndFollowsAStall(t *testing.T) {
	a, now := aim{rate: 100}, time.Duration(0)
	// The gateway's clock stands at a frame for each 10 ms, less what it has lost.
	lead := func(trip time.Duration, lost int) float64 {
		now += 100 * time.Millisecond
		a.sentAt[0] = now
		a.note(guestlink.Echo{}, int((now+trip)/(10*time.Millisecond))-lost, now+2*trip)
		return a.frame(now) - a.frames(now)
	}
	for i := range 40 {
		lead(time.Duration(20+i%3*10)*time.Millisecond, 0)
	}
	require.InDelta(t, 4+aimMargin, lead(300*time.Millisecond, 0), 0.01, "one straggler does not count")
	lead(20*time.Millisecond, 50)
	lead(20*time.Millisecond, 50)
	require.InDelta(t, 2-50+aimMargin, lead(20*time.Millisecond, 50), 0.01)
}
