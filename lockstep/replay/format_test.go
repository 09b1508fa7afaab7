package replay_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/lockstep/replay"
	"github.com/instep-netcode/instep/wire"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const versionByte = 8

func TestACutFilePlaysUpToTheCut(t *testing.T) {
	_, file := duel(t, 33*time.Second)
	longest, whole := -1, 0
	for size := range len(file) + 1 {
		p, err := replay.Open(file[:size], &Tally{}, config)
		if longest < 0 && errors.Is(err, replay.ErrEmpty) {
			continue
		}
		require.NoError(t, err, "%d bytes", size)
		require.GreaterOrEqual(t, p.Frames(), longest)
		longest = p.Frames()
		if !p.Truncated() {
			whole++
			require.NoError(t, p.Verify())
		}

		padded := open(t, append(slices.Clone(file[:size]), make([]byte, 4096)...))
		require.True(t, padded.Truncated())
		require.GreaterOrEqual(t, padded.Frames(), longest)
	}
	assert.Greater(t, longest, 32*60)
	assert.InDelta(t, 9, whole, 1, "one for each record")
}

func TestEveryFlippedBitIsRefused(t *testing.T) {
	_, file := duel(t, 33*time.Second)
	for bit := range 8 * len(file) {
		damaged := slices.Clone(file)
		damaged[bit/8] ^= 1 << (bit % 8)
		want := replay.ErrDamaged
		if bit/8 < versionByte {
			want = replay.ErrNotReplay
		} else if bit/8 == versionByte {
			want = replay.ErrVersion
		}
		_, err := replay.Open(damaged, &Tally{}, config)
		require.ErrorIs(t, err, want, "byte %d of %d", bit/8, len(file))
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	_, file := duel(t, 3*time.Second)
	for _, other := range []struct {
		file []byte
		want error
	}{
		{nil, replay.ErrEmpty},
		{[]byte("hi"), replay.ErrNotReplay},
		{bytes.ReplaceAll(file, []byte("\r\n"), []byte("\n")), replay.ErrNotReplay},
		{bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n")), replay.ErrNotReplay},
		{slices.Concat(file, file), replay.ErrDamaged},
	} {
		_, err := replay.Open(other.file, &Tally{}, config)
		assert.ErrorIs(t, err, other.want)
	}

	newer := config
	newer.Version = "2"
	_, err := replay.Open(file, &Tally{}, newer)
	assert.ErrorIs(t, err, lockstep.ErrMismatch)
	_, err = replay.OpenInputs(file, &Tally{}, newer)
	assert.NoError(t, err)
	_, err = replay.Open(file, &Odometer{}, config)
	assert.ErrorIs(t, err, lockstep.ErrMismatch)
}

type fullDisk struct{ room int }

func (d *fullDisk) Write(data []byte) (int, error) {
	if d.room -= len(data); d.room < 0 {
		return 0, io.ErrShortWrite
	}
	return len(data), nil
}

func TestAFullDiskIsReportedAndTheMatchGoesOn(t *testing.T) {
	tab := newTable(t, netsim.LAN)
	first := tab.add(&Tally{}, func(cfg *lockstep.Config) { cfg.Recorder = replay.NewRecorder(&fullDisk{300}) })
	tab.add(&Tally{}, nil)
	tab.Run(time.Minute)
	assert.ErrorIs(t, first.Err, io.ErrShortWrite)
	assert.Greater(t, first.Frame(), 59*60)
}

func TestARecorderTakesOneMatch(t *testing.T) {
	recorder, opening := replay.NewRecorder(io.Discard), sim.Record{Kind: sim.RecordOpening}
	require.NoError(t, recorder.Record(opening))
	assert.Error(t, recorder.Record(opening))
}

func exercise(file []byte) {
	_, _ = replay.Describe(file)
	for range replay.Entries(file) {
	}
	if p, err := replay.Open(file, &EditedTally{}, editedConfig); err == nil {
		_ = p.Verify()
	}
	p, err := replay.Open(file, &Tally{}, config)
	if err != nil {
		return
	}
	_ = p.Verify()
	_ = p.Seek(p.Frames() / 2)
	_, _ = p.Update(time.Minute)
	p.View()
	p.Status()
}

func FuzzFile(f *testing.F) {
	f.Add(eventful(f))
	f.Add(kept(f, "v1.replay"))
	f.Fuzz(func(_ *testing.T, file []byte) { exercise(file) })
}

// FuzzRecord replaces one record and gives it right checks, to reach what lies behind them.
func FuzzRecord(f *testing.F) {
	var records []sim.Record
	tab := newTable(f, netsim.LAN)
	first := tab.add(&Tally{}, rewriting(io.Discard, func(r *sim.Record) { records = append(records, *r) }))
	tab.add(&Tally{}, nil)
	tab.Run(time.Second)
	require.NoError(f, first.Send(0, Say{"hello"}))
	tab.add(&Tally{}, nil)
	tab.Run(32 * time.Second)
	tab.finish(first)
	// The opening is mutated to better effect when it is not compressed.
	opening, err := wire.Decompress([]byte{0}, records[0].Data, 1<<20)
	require.NoError(f, err)
	records[0].Data = opening
	for i, r := range records {
		f.Add(uint8(i), uint8(r.Kind), r.Frame, r.Data)
	}
	f.Fuzz(func(t *testing.T, place, kind uint8, frame int, data []byte) {
		edited := slices.Clone(records)
		edited[int(place)%len(edited)] = sim.Record{Kind: sim.RecordKind(kind), Frame: frame, Data: data}
		var file bytes.Buffer
		recorder := replay.NewRecorder(&file)
		for _, r := range edited {
			_ = recorder.Record(r)
		}
		exercise(file.Bytes())
	})
}
