// Package portable checks that every kind of machine plays a long match alike. The
// script run, beside this file, repeats the test on each.
package portable

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/lockstep/replay"
)

var update = flag.Bool("update", false, "record the match again, after a change to hockey's rules")

const kept = "testdata/hockey.replay"

// record plays a match in which a bot plays one seat, another seat mashes
// keys, and the game's own bots take any further seats.
func record(t testing.TB, seats int, length time.Duration) []byte {
	type peer = locksteptest.Peer[hockey.World, hockey.Input]
	room := locksteptest.NewRoom[hockey.World, hockey.Input](netsim.WiFi, 1)
	var file bytes.Buffer
	cfg := hockey.Config()
	_, err := room.Add(&hockey.World{}, cfg)
	require.NoError(t, err)
	cfg.Create, cfg.Players, cfg.Seats, cfg.Recorder = true, 2, seats, replay.NewRecorder(&file)
	host, err := room.Add(&hockey.World{}, cfg)
	require.NoError(t, err)

	var bot hockey.Bot
	random := rand.New(rand.NewPCG(1, 2))
	room.BeforeUpdate = func(p *peer) {
		switch _, world, _ := p.View(p.Now()); {
		case p.Phase() != lockstep.Running:
		case p == host:
			p.Inputs[0] = bot.Play(world, 0, random)
		case random.IntN(13) == 0:
			keys := random.Uint32()
			p.Inputs[0] = hockey.Input{Up: keys&1 != 0, Down: keys&2 != 0, Left: keys&4 != 0, Right: keys&8 != 0}
		}
	}
	room.Run(length)
	host.Quit()
	require.NoError(t, host.Err)
	return file.Bytes()
}

func open(t testing.TB, file []byte) *replay.Player[hockey.World, hockey.Input] {
	player, err := hockey.OpenReplay(file)
	require.NoError(t, err)
	return player
}

func TestHockeyAcrossMachines(t *testing.T) {
	if *update {
		require.NoError(t, os.WriteFile(kept, record(t, 4, 10*time.Minute+time.Second), 0o644))
	}
	file, err := os.ReadFile(kept)
	require.NoError(t, err)
	player := open(t, file)
	require.NoError(t, player.Verify(), "if the rules were meant to change, raise hockey.Version and run this test with -update")

	_, world, _ := player.View()
	assert.Greater(t, player.Frames(), 10*60*60)
	assert.Greater(t, int(world.Score[0])+int(world.Score[1]), 10, "goals")
}

func BenchmarkReplay(b *testing.B) {
	for _, seats := range []int{2, 4} {
		for _, length := range []time.Duration{time.Minute, time.Hour} {
			file := record(b, seats, length)
			player := open(b, file)
			name := fmt.Sprintf("%d seats/%v/", seats, length)
			b.Run(name+"open", func(b *testing.B) {
				for b.Loop() {
					open(b, file)
				}
				b.ReportMetric(float64(len(file)), "file-bytes")
			})
			b.Run(name+"seek anywhere", func(b *testing.B) {
				random := rand.New(rand.NewPCG(3, 4))
				for b.Loop() {
					require.NoError(b, player.Seek(random.IntN(player.Frames())))
				}
			})
			b.Run(name+"seek to just before a keyframe", func(b *testing.B) {
				const between = 30 * 60
				for i := 0; b.Loop(); i++ {
					require.NoError(b, player.Seek(0))
					require.NoError(b, player.Seek((1+i%(player.Frames()/between))*between-30))
				}
			})
			b.Run(name+"verify", func(b *testing.B) {
				for b.Loop() {
					require.NoError(b, player.Verify())
				}
			})
		}
	}
}
