package replay_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/lockstep/replay"
	"github.com/instep-netcode/instep/wire"
)

// These are Tally's types after a year of harmless edits.
type (
	EditedKeys struct {
		Dash                  uint8 `wire:"range=0..3"`
		Shoot                 bool  `wire:"was=Kick"`
		Right, Left, Down, Up bool
	}
	Emote       struct{ Face uint8 }
	EditedTally struct {
		Shots  int
		Digest uint64 `wire:"was=Mix"`
		Frame  int64
		Bias   int `wire:"-"`
	}
	// ShrunkTally has lost a field, so its old checksums cannot be computed.
	ShrunkTally struct {
		_   struct{} `wire:"was=Frame"`
		Mix uint64
	}
)

var editedConfig = lockstep.Config{Game: "tally", Version: "1", Messages: wire.NewRegistry(Emote{}, Stop{}, Hat{}, Say{})}

func (g *EditedTally) Step(f *lockstep.Frame[EditedKeys]) {
	g.Frame++
	g.Digest = mixFrame(g.Digest, f, func(k EditedKeys) [5]bool { return [5]bool{k.Up, k.Down, k.Left, k.Right, k.Shoot} }) + uint64(g.Bias)
	if f.Inputs()[0].Shoot {
		g.Shots++
	}
}

func (g *ShrunkTally) Step(f *lockstep.Frame[Keys]) {
	g.Mix = mixFrame(g.Mix, f, func(k Keys) [5]bool { return [5]bool{k.Up, k.Down, k.Left, k.Right, k.Kick} })
}

// mixFrame has Tally's rules.
func mixFrame[I any](sum uint64, f *lockstep.Frame[I], keys func(I) [5]bool) uint64 {
	mix := func(n int) { sum = sum*0x100000001b3 + uint64(n) }
	mix(f.Rand().IntN(1000) + len(f.Joined()) + 2*len(f.Left()))
	for seat, input := range f.Inputs() {
		for key, down := range keys(input) {
			if down {
				mix(8*seat + key)
			}
		}
	}
	for _, command := range f.Commands() {
		if say, ok := command.Message.(Say); ok {
			mix(len(say.Text))
		} else {
			f.End(command.Seat)
		}
	}
	return sum
}

func seen[S, I any](t *testing.T, p *replay.Player[S, I], frame int) S {
	require.NoError(t, p.Seek(frame))
	_, next, _ := p.View()
	return *next
}

func TestAReplayIsStillCheckedAfterHarmlessEdits(t *testing.T) {
	file := kept(t, "v2.replay")
	original := open(t, file)
	edited, err := replay.Open(file, &EditedTally{}, editedConfig)
	require.NoError(t, err)
	require.NoError(t, edited.Verify())
	for frame := original.Frames(); frame > 0; frame -= 97 {
		require.Equal(t, seen(t, original, frame).Mix, seen(t, edited, frame).Digest, "frame %d", frame)
	}
	assert.Greater(t, seen(t, edited, 1850).Shots, 500, "a seek must not take an added field from a keyframe that lacks it")

	changed, err := replay.Open(file, &EditedTally{Bias: 1}, editedConfig)
	require.NoError(t, err)
	assert.ErrorIs(t, changed.Verify(), lockstep.ErrDesync)
	_, err = replay.Open(file, &EditedTally{Digest: 1}, editedConfig)
	assert.ErrorIs(t, err, lockstep.ErrMismatch, "the first state has changed")
}

func TestAnAddedFieldDoesNotDependOnWhereASeekCameFrom(t *testing.T) {
	tab := newTable(t, netsim.WiFi)
	tab.add(&Tally{}, nil)
	tab.add(&Tally{}, nil)
	tab.Run(3 * time.Second)
	late := tab.add(&Tally{}, nil)
	tab.Run(15 * time.Second)
	for name, file := range map[string][]byte{"a late joiner's": tab.finish(late), "one with a jump": kept(t, "v2.replay")} {
		fresh := func() *replay.Player[EditedTally, EditedKeys] {
			p, err := replay.Open(file, &EditedTally{}, editedConfig)
			require.NoError(t, err)
			return p
		}
		p := fresh()
		for frame := p.Frames(); frame > 0; frame -= 97 {
			require.Equal(t, seen(t, fresh(), frame), seen(t, p, frame), "%s, frame %d", name, frame)
		}
	}
}

func TestAReplayRunsFromItsInputsOnRequest(t *testing.T) {
	file := kept(t, "v2.replay")
	_, err := replay.Open(file, &ShrunkTally{}, config)
	require.ErrorIs(t, err, lockstep.ErrMismatch)
	assert.ErrorContains(t, err, "Frame")

	original := open(t, file)
	shrunk, err := replay.OpenInputs(file, &ShrunkTally{}, config)
	require.NoError(t, err)
	for frame := original.Frames(); frame > 0; frame -= 97 {
		require.Equal(t, seen(t, original, frame).Mix, seen(t, shrunk, frame).Mix, "frame %d", frame)
	}

	old := kept(t, "v1.replay")
	_, err = replay.Open(old, &ShrunkTally{}, config)
	require.ErrorIs(t, err, lockstep.ErrMismatch)
	shrunk, err = replay.OpenInputs(old, &ShrunkTally{}, config)
	require.NoError(t, err)
	assert.Equal(t, seen(t, open(t, old), 2000).Mix, seen(t, shrunk, 2000).Mix)
	assert.ErrorIs(t, shrunk.Seek(shrunk.Frames()), lockstep.ErrMismatch, "its state after the jump has no schema")
}

type noKick struct{}

func (*noKick) Step(*lockstep.Frame[struct{ Up, Down, Left, Right bool }]) {}

func TestNoInputOrCommandIsLostInSilence(t *testing.T) {
	file := kept(t, "v2.replay")
	_, err := replay.OpenInputs(file, &noKick{}, config)
	assert.ErrorIs(t, err, wire.ErrChanged)
	assert.ErrorContains(t, err, "Kick")

	mute := config
	mute.Messages = wire.NewRegistry(Stop{})
	_, err = replay.Open(file, &Tally{}, mute)
	assert.ErrorIs(t, err, lockstep.ErrMismatch)
	assert.ErrorContains(t, err, "Say")

	_, quiet := duel(t, 3*time.Second)
	_, err = replay.Open(quiet, &Tally{}, mute)
	assert.NoError(t, err, "nobody said anything in this one")
}

// A referee ends the round on frame 100, with a result that is no part of its state.
type referee struct {
	Frames int
	winner string `wire:"-"`
	fault  int    `wire:"-"` // the frame that panics, counted from 1
}

func (r *referee) Step(f *lockstep.Frame[Keys]) {
	r.Frames++
	if r.Frames == r.fault {
		panic("the ball has left the world")
	}
	if r.Frames == 100 {
		f.End(r.winner)
	}
}

func recordReferee(t *testing.T, state referee, link netsim.Conditions) (room *locksteptest.Room[referee, Keys], file *bytes.Buffer) {
	room, file = locksteptest.NewRoom[referee, Keys](link, 1), new(bytes.Buffer)
	_, err := room.Add(&state, lockstep.Config{Create: true, Players: 2, Recorder: replay.NewRecorder(file)})
	require.NoError(t, err)
	_, err = room.Add(&referee{winner: state.winner}, lockstep.Config{})
	require.NoError(t, err)
	return room, file
}

func TestVerifyComparesResults(t *testing.T) {
	room, file := recordReferee(t, referee{winner: "red"}, netsim.LAN)
	room.Run(4 * time.Second)
	for winner, want := range map[string]error{"red": nil, "blue": lockstep.ErrDesync} {
		p, err := replay.Open(file.Bytes(), &referee{winner: winner}, lockstep.Config{})
		require.NoError(t, err)
		assert.ErrorIs(t, p.Verify(), want)
	}
}

// A judge ends the round with the verdict that it was given.
type judge struct {
	verdict wire.Message `wire:"-"`
}

func (j *judge) Step(f *lockstep.Frame[Keys]) {
	if f.Number() == 10 {
		f.End(j.verdict)
	}
}

// judged records a round, and returns what Verify says of it under other verdicts and messages.
func judged(t *testing.T, recorded wire.Message, types ...wire.Message) func(wire.Message, ...wire.Message) error {
	var file bytes.Buffer
	room := locksteptest.NewRoom[judge, Keys](netsim.LAN, 1)
	cfg := lockstep.Config{Create: true, Players: 1, Messages: wire.NewRegistry(types...), Recorder: replay.NewRecorder(&file)}
	_, err := room.Add(&judge{recorded}, cfg)
	require.NoError(t, err)
	room.Run(3 * time.Second)
	return func(verdict wire.Message, types ...wire.Message) error {
		p, err := replay.Open(file.Bytes(), &judge{verdict}, lockstep.Config{Messages: wire.NewRegistry(types...)})
		require.NoError(t, err)
		return p.Verify()
	}
}

func TestVerifyComparesResultsAfterMessagesAreEdited(t *testing.T) {
	type line struct{ Goals uint8 }
	type Verdict struct {
		Winner int
		Lines  []line
		Share  float32 `wire:"range=0..1,bits=4"`
	}
	recorded := Verdict{1, []line{{3}}, 0.3}
	verify := judged(t, recorded, Verdict{}, Say{})
	assert.NoError(t, verify(recorded, Emote{}, Say{}, Verdict{}))
	for _, other := range []wire.Message{Verdict{2, []line{{3}}, 0.3}, Verdict{1, []line{{3}}, 0.9}, Verdict{1, nil, 0.3}, Say{}, Emote{}, 1, nil} {
		assert.ErrorIs(t, verify(other, Emote{}, Say{}, Verdict{}), lockstep.ErrDesync, "%#v", other)
	}
	{
		type line struct{ Fouls, Goals int }
		type Verdict struct {
			Seconds  int
			Champion int `wire:"was=Winner"`
			Lines    []line
			Share    float32
		}
		assert.NoError(t, verify(Verdict{90, 1, []line{{7, 3}}, 0.3}, Verdict{}), "added and rounded fields cannot be compared")
		assert.ErrorIs(t, verify(Verdict{90, 2, []line{{7, 3}}, 0.3}, Verdict{}), lockstep.ErrDesync)
		assert.ErrorIs(t, verify(Verdict{90, 1, []line{{7, 4}}, 0.3}, Verdict{}), lockstep.ErrDesync)
	}

	assert.NoError(t, judged(t, recorded, Say{})(recorded, Say{}, Verdict{}), "it was not stored, since it was not registered")
	assert.ErrorIs(t, judged(t, nil, Verdict{})(recorded, Say{}, Verdict{}), lockstep.ErrDesync)
	assert.ErrorIs(t, judged(t, 1, Say{})(recorded, Say{}, Verdict{}), lockstep.ErrDesync)
}

func TestAReplayShowsAPanic(t *testing.T) {
	const text = "the ball has left the world"
	for _, link := range []netsim.Conditions{netsim.LAN, netsim.Far} {
		for _, fault := range []int{1, 2, 31, 77} {
			room, file := recordReferee(t, referee{fault: fault}, link)
			require.PanicsWithValue(t, text, func() { room.Run(4 * time.Second) })

			info, err := replay.Describe(file.Bytes())
			require.NoError(t, err, "frame %d", fault)
			assert.Equal(t, text, info.Panic)

			broken, err := replay.Open(file.Bytes(), &referee{fault: fault}, lockstep.Config{})
			require.NoError(t, err)
			require.NoError(t, broken.Seek(broken.Frames()-1))
			assert.PanicsWithValue(t, text, func() { _ = broken.Verify() })

			mended, err := replay.Open(file.Bytes(), &referee{}, lockstep.Config{})
			require.NoError(t, err)
			assert.NoError(t, mended.Verify())
		}
	}
}

func TestVerifyTellsRoundingFieldByField(t *testing.T) {
	type Shares struct {
		Home float32 `wire:"range=0..1,bits=4"`
		Away float32 `wire:"range=0..1,bits=4"`
	}
	verify := judged(t, Shares{0.3, 0.3}, Shares{})
	{
		type Shares struct {
			Home float32 `wire:"range=0..1,bits=12"`
			Away float32 `wire:"range=0..1,bits=4"`
		}
		assert.NoError(t, verify(Shares{0.3, 0.3}, Shares{}))
		assert.ErrorIs(t, verify(Shares{0.3, 0.9}, Shares{}), lockstep.ErrDesync)
	}
}
