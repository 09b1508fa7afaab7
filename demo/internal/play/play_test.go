package play_test

import (
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/netcode/ease"
	"github.com/instep-netcode/instep/wire"
)

func TestPracticePlaysRematchesOverABadLink(t *testing.T) {
	for _, lobby := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			options := play.Options("Me")
			options.Settings, options.Link, options.Lobby = hockey.Rules{Goals: 1}, netsim.Awful, lobby
			match, bot, err := play.Practice(t.Context(), options)
			require.NoError(t, err)
			defer bot.Close()
			defer match.Close()
			me := play.NewAutopilot(match)
			for end := time.Now().Add(30 * time.Minute); match.Status().Round < 3; time.Sleep(time.Second / 144) {
				require.True(t, time.Now().Before(end), "lobby %v: %+v", lobby, match.Status())
				for _, peer := range []*play.Autopilot{me, bot} {
					_, err := peer.Tick()
					require.NoError(t, err)
				}
			}
			assert.Equal(t, []int{0}, match.Status().Local)
			assert.Positive(t, match.Stats().Rollbacks)
			assert.Zero(t, match.Stats().Desyncs)
		})
	}
}

// A mallet never moves faster than 3.5 units a frame, so a longer step on the screen is a snap.
func TestEasingHidesRealRollbacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := play.Options("Me")
		options.Link = netsim.Awful
		match, bot, err := play.Practice(t.Context(), options)
		require.NoError(t, err)
		defer bot.Close()
		defer match.Close()

		var point ease.Point[[1]float64]
		var plain, eased []float64
		for ; match.Frame() < 3600; time.Sleep(time.Second / 144) {
			_, err := bot.Tick()
			require.NoError(t, err)
			_, err = match.Update(hockey.Input{})
			require.NoError(t, err)
			if prev, next, blend := match.View(); match.Frame() > 60 {
				from, to := prev.Mallets[1].Pos.X.Float(), next.Mallets[1].Pos.X.Float()
				plain = append(plain, from+(to-from)*blend)
				eased = append(eased, point.At(time.Now(), match.Frame(), [1]float64{from}, [1]float64{to}, blend)[0])
			}
		}
		longestStep := func(path []float64) (longest float64) {
			for i := range path[1:] {
				longest = max(longest, math.Abs(path[i+1]-path[i]))
			}
			return longest
		}
		t.Log("longest steps, plain and eased:", longestStep(plain), longestStep(eased))
		assert.Greater(t, longestStep(plain), 3.5)
		assert.Less(t, longestStep(eased), longestStep(plain)/2)
	})
}

func TestEveryInvitationLeadsBackToItsRoom(t *testing.T) {
	const room = "wss://signal.example.com/rooms/K7QXM4T"
	for page, want := range map[string]string{"": "https://signal.example.com/rooms/K7QXM4T", "https://pages.example.org/hockey/": room} {
		got, err := play.RoomURL("ws://elsewhere/", " "+play.Invitation(page, room, "K7QXM4T")+"\r\n")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestLongChatIsCutBetweenCharacters(t *testing.T) {
	chat, ok := play.Say("  a\n" + strings.Repeat("語", 200))
	assert.True(t, ok)
	assert.True(t, utf8.ValidString(chat.Text))
	assert.Equal(t, "a "+strings.Repeat("語", 52), chat.Text)
	_, err := wire.Marshal(&chat)
	assert.NoError(t, err)
	_, ok = play.Say(" \t")
	assert.False(t, ok)
}
