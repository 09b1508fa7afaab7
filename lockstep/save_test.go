package lockstep_test

import (
	"encoding/binary"
	"flag"
	"hash/crc32"
	"os"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "write the kept saved match again; never for a version that has been released")

const keptSave = "testdata/v1.match"

func counterConfig() lockstep.Config {
	return lockstep.Config{
		Game: "counter", Messages: notes, Create: true, Seed: 3, Seats: 3, Settings: note{"map"},
		Local: []lockstep.Player{{Name: "A", Details: note{"red"}}, {Name: "B"}},
	}
}

func playCounter(t testing.TB, cfg lockstep.Config, updates int) (*lockstep.Engine[counter, stick], *counter) {
	state := &counter{}
	e, err := lockstep.New[counter, stick](state, cfg)
	require.NoError(t, err)
	for i := range updates {
		_, err := e.Update(time.Duration(i)*time.Second/60, stick{X: 1}, stick{X: 2})
		require.NoError(t, err)
	}
	return e, state
}

// Each release must resume this file as its own release did.
func TestAKeptSaveResumes(t *testing.T) {
	cfg := counterConfig()
	if *update {
		e, _ := playCounter(t, cfg, 50)
		file, err := e.Save()
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(keptSave, file, 0o644))
	}
	whole, unbroken := playCounter(t, cfg, 80)
	var err error
	cfg.Resume, err = os.ReadFile(keptSave)
	require.NoError(t, err)
	cfg.Settings = nil
	cfg.Local = make([]lockstep.Player, 2)
	e, resumed := playCounter(t, cfg, 29)
	require.Equal(t, whole.Frame(), e.Frame())
	require.Equal(t, unbroken, resumed)
	require.Equal(t, whole.Status().Settings, e.Status().Settings)
	require.Equal(t, whole.Status().Seats, e.Status().Seats)
}

func FuzzResume(f *testing.F) {
	file, err := os.ReadFile(keptSave)
	require.NoError(f, err)
	f.Add(file[:len(file)-crc32.Size], false)
	f.Add(file[:len(file)-crc32.Size], true)
	f.Fuzz(func(t *testing.T, data []byte, isDedicated bool) {
		cfg := counterConfig()
		cfg.Resume = binary.LittleEndian.AppendUint32(data[:len(data):len(data)], crc32.ChecksumIEEE(data))
		if isDedicated {
			cfg.Dedicated = true
			cfg.Local = nil
		}
		_, described := lockstep.DescribeSave(cfg.Resume)
		e, err := lockstep.New[counter, stick](&counter{}, cfg)
		if err != nil {
			return
		}
		require.NoError(t, described)
		for i := range 20 {
			_, _ = e.Update(time.Duration(i)*time.Second/60, stick{}, stick{}) // It may fail, but not panic.
			e.Status()
		}
	})
}
