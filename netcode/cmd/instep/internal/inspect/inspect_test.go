package inspect

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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

type (
	Keys  struct{ Up bool }
	Map   struct{ Name string }
	Hero  struct{ Class string }
	Unit  struct{ X, Y, Health int }
	World struct {
		Ticks int
		Motto string
		Units []Unit
	}
)

func (w *World) Step(*lockstep.Frame[Keys]) { w.Ticks++ }

func newWorld(units int) *World {
	w := &World{Motto: "\x1b[2Jonward\n"}
	for i := range units {
		w.Units = append(w.Units, Unit{i, i * i % 1000, 100})
	}
	return w
}

// makeFiles plays a match of two, and returns a file of each kind.
func makeFiles(t testing.TB, units int, length time.Duration) map[string][]byte {
	var recording bytes.Buffer
	room := locksteptest.NewRoom[World, Keys](netsim.LAN, 1)
	room.BeforeUpdate = func(p *locksteptest.Peer[World, Keys]) { p.Inputs[0].Up = p.Frame()/12%2 == 1 }
	for _, config := range []lockstep.Config{
		{Create: true, Recorder: replay.NewRecorder(&recording), Local: []lockstep.Player{{Name: "Ann", Details: Hero{"mage"}}}},
		{Local: []lockstep.Player{{Name: "Bob"}}},
	} {
		config.Game, config.Players, config.Settings = "march", 2, Map{"dunes"}
		config.Messages = wire.NewRegistry(Map{}, Hero{})
		_, err := room.Add(newWorld(units), config)
		require.NoError(t, err)
	}
	room.Run(length)
	first := room.Peers[0]
	match, err := first.Save()
	require.NoError(t, err)
	first.Quit()
	require.True(t, room.RunUntil(5*time.Second, first.Gone))
	value, err := wire.Save(newWorld(units))
	require.NoError(t, err)
	return map[string][]byte{"replay": recording.Bytes(), "match": match, "value": value}
}

func store(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, data, 0o644))
	return path
}

func show(t *testing.T, path string) (summary, asJSON string) {
	file, err := Open(path)
	require.NoError(t, err)
	var short, whole strings.Builder
	require.NoError(t, WriteSummary(&short, file))
	require.NoError(t, file.WriteJSON(&whole))
	for line := range strings.Lines(whole.String()) {
		require.True(t, json.Valid([]byte(line)), line)
	}
	return short.String(), whole.String()
}

func TestEachKindOfFileIsPrinted(t *testing.T) {
	files := makeFiles(t, 20, 2*time.Second)
	const lastUnit = `{"Health":100,"X":19,"Y":361}`
	for kind, want := range map[string]struct{ summary, json []string }{
		"replay": {
			[]string{"replay, format 2", `"march"`, "dunes", `"Ann"`, "mage", `"Bob"`, "Round 1"},
			[]string{`{"Kind":"replay","Format":2,"Game":"march"`, `"Kind":"input","Seat":1,"Value":{"Up":true}`},
		},
		"match": {
			[]string{"saved match", "in round 1", "dunes", `"Ann"`, "mage", `"Bob"`, "20 items", `"\x1b[2Jonward\n"`},
			[]string{`"Settings":{"Map":{"Name":"dunes"}}`, `"Details":{"Hero":{"Class":"mage"}}`, lastUnit},
		},
		"value": {[]string{"wire.Save, format 2", "3 fields", "20 items"}, []string{`{"Motto":"\u001b[2Jonward\n","Ticks":0,`, lastUnit}},
	} {
		summary, whole := show(t, store(t, files[kind]))
		for _, part := range want.summary {
			assert.Contains(t, summary, part)
		}
		for _, part := range want.json {
			assert.Contains(t, whole, part)
		}
		assert.Equal(t, kind != "replay", json.Valid([]byte(whole)), "only a replay is many values")
	}

	saved, err := replay.InspectSave(files["match"])
	require.NoError(t, err)
	assert.Positive(t, saved.Frame)
	assert.EqualValues(t, saved.Frame, saved.State.(map[string]any)["Ticks"])
}

func TestVersion1GetsASummary(t *testing.T) {
	for _, path := range []string{"lockstep/replay/testdata/v1.replay", "wire/testdata/v1.wire"} {
		summary, whole := show(t, "../../../../../"+path)
		assert.Contains(t, summary, "format 1")
		assert.Contains(t, summary, noSchema)
		assert.Contains(t, whole, `"Format":1`)
	}
}

func TestARoundOfVersion1IsNotCalledUnfinished(t *testing.T) {
	summary, _ := show(t, "../../../../../lockstep/replay/testdata/market-v1.replay")
	assert.Contains(t, summary, "frames 0 to at least 600; the file does not say whether it ended")
}

func TestBadFilesAreExplained(t *testing.T) {
	refuses := func(data []byte, why string) {
		path := store(t, data)
		_, err := Open(path)
		assert.ErrorContains(t, err, path)
		assert.ErrorContains(t, err, why)
	}
	refuses(nil, "empty")
	refuses([]byte("\x89PNG\r\n"), "not a replay, a saved match or")
	refuses([]byte("Instep is a framework"), "not a replay")
	for kind, data := range makeFiles(t, 20, time.Second) {
		if kind != "replay" {
			refuses(data[:len(data)-1], "cut short")
		}
		data[len(data)/2] ^= 1
		refuses(data, "damaged")
	}
	_, err := Open(filepath.Join(t.TempDir(), "missing"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestASummaryIsShortPlainText(t *testing.T) {
	fields := map[string]string{"\x1b[2J\n\t": strings.Repeat("long", 1000)}
	for i := range 100 {
		fields[fmt.Sprint(i)] = ""
	}
	data, err := wire.Save(&fields)
	require.NoError(t, err)
	summary, _ := show(t, store(t, data))
	assert.NotContains(t, summary, "\x1b")
	assert.Less(t, len(summary), 1500)
}

func BenchmarkInspect(b *testing.B) {
	small, long, large := makeFiles(b, 20, time.Minute), makeFiles(b, 20, time.Hour), makeFiles(b, 200_000, time.Second)
	for _, c := range []struct {
		name string
		data []byte
	}{
		{"replay of a minute", small["replay"]}, {"replay of an hour", long["replay"]},
		{"match of 20 units", small["match"]}, {"match of 200000 units", large["match"]},
		{"value of 20 units", small["value"]}, {"value of 200000 units", large["value"]},
	} {
		path := store(b, c.data)
		for form, write := range map[string]func(io.Writer, File) error{
			"summary": WriteSummary,
			"json":    func(out io.Writer, file File) error { return file.WriteJSON(out) },
		} {
			b.Run(c.name+"/"+form, func(b *testing.B) {
				for b.Loop() {
					file, err := Open(path)
					require.NoError(b, err)
					require.NoError(b, write(io.Discard, file))
				}
				b.ReportMetric(float64(len(c.data)), "file-bytes")
			})
		}
	}
}
