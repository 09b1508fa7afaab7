//go:build !js && !desktop

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep/replay"
	"github.com/instep-netcode/instep/signaling"
)

func demo(t *testing.T, args ...string) (string, error) {
	var out bytes.Buffer
	err := command{&out, log.New(t.Output(), "", 0)}.run(t.Context(), args)
	return out.String(), err
}

func TestBotsAgreeAndTheirRecordingVerifies(t *testing.T) {
	if testing.Short() {
		t.Skip("it plays in real time")
	}
	file := filepath.Join(t.TempDir(), "a game.replay")
	out, err := demo(t, "bots", "-n", "3", "-seats", "4", "-frames", "200", "-json", "-link", "broadband", "-record", file)
	require.NoError(t, err)

	var seats []int
	sums := map[string]bool{}
	for line := range strings.Lines(out) {
		require.Regexp(t, `^\{"seat":\d,"frame":200,"checksum":"[0-9a-f]{16}","path":"(direct|turn|peer|server)"\}\n$`, line)
		var got struct {
			Seat     int
			Checksum string
		}
		require.NoError(t, json.Unmarshal([]byte(line), &got))
		seats, sums[got.Checksum] = append(seats, got.Seat), true
	}
	assert.ElementsMatch(t, []int{0, 1, 2}, seats)
	assert.Len(t, sums, 1)

	out, err = demo(t, "replay", file, "-verify")
	require.NoError(t, err)
	assert.Contains(t, out, ": ok, ")

	data, err := os.ReadFile(file)
	require.NoError(t, err)
	data[len(data)/2] ^= 1
	require.NoError(t, os.WriteFile(file, data, 0o644))
	_, err = demo(t, "replay", "-verify", file)
	assert.ErrorIs(t, err, replay.ErrDamaged)
}

func TestMistypedRoomIsAnError(t *testing.T) {
	server, err := command{}.serve(loopback)
	require.NoError(t, err)
	defer server.close()
	_, err = demo(t, "bots", "-room", server.url+"K7QXM4T")
	assert.ErrorIs(t, err, signaling.ErrNoRoom)
}

func TestBadArgumentsNameTheirCause(t *testing.T) {
	for args, cause := range map[string]string{
		"bot":                      `no command "bot"`,
		"bots 4":                   `not "4"`,
		"bots -n 17":               "from 1 to 16",
		"host -seats 17":           "16 at most",
		"host -goals 16":           "from 0 to 15",
		"host -players 3 -seats 2": "Seats is 2",
		"bots -n 3 -players 2":     "raise -seats",
		"bots -players 3 -seats 2": "raise -seats",
		"bots -frames 0":           "-frames",
		"bots -link dialup":        "wifi",
		"bots -record nowhere/a":   "nowhere/a",
		"bots -room K7QXM4T":       "names no server",
		"replay":                   "one FILE",
		"replay -verify main.go":   "main.go",
		"-listen 127.0.0.1:99999":  "give -listen",
	} {
		_, err := demo(t, strings.Fields(args)...)
		assert.ErrorContains(t, err, cause, args)
	}
}

func TestLaterMatchesOverwriteNoRecording(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("game-2.replay", []byte("older"), 0o644))
	series, err := newRecordings("game.replay", log.New(t.Output(), "", 0))
	require.NoError(t, err)
	require.NoError(t, series.next().Close())
	assert.NoFileExists(t, "game.replay", "that match never started")

	for _, text := range []string{"first", "second"} {
		file := series.next()
		_, err := io.WriteString(file, text)
		require.NoError(t, err)
		require.NoError(t, file.Close())
	}
	series, err = newRecordings("game.replay", series.log)
	require.NoError(t, err)
	file := series.next()
	_, err = io.WriteString(file, "another run")
	require.NoError(t, errors.Join(err, file.Close()))
	for name, want := range map[string]string{"game-4.replay": "another run", "game.replay": "first", "game-2.replay": "older", "game-3.replay": "second"} {
		got, err := os.ReadFile(name)
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}
