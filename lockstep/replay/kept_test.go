package replay_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/big"
	"os"
	"strings"
	"sync"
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

var update = flag.Bool("update", false, "write the kept files of the current format version; never for one that has been released")

func kept(t testing.TB, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return data
}

// Each release must play every one of these files as its own release did.
func TestKeptFiles(t *testing.T) {
	market, late := recordMarket(t)
	for _, game := range []struct {
		prefix     string
		fresh      []byte
		transcript func(*testing.T, []byte) []byte
	}{{"", eventful(t), tallyTranscript}, {"market-", market, marketTranscript}, {"market-late-", late, marketTranscript}} {
		current := int(game.fresh[versionByte])
		if name := fmt.Sprintf("testdata/%sv%d", game.prefix, current); *update {
			require.NoError(t, os.WriteFile(name+".replay", game.fresh, 0o644))
			require.NoError(t, os.WriteFile(name+".txt", game.transcript(t, game.fresh), 0o644))
		}
		for version := 1; version <= current; version++ {
			name := fmt.Sprintf("%sv%d", game.prefix, version)
			t.Run(name, func(t *testing.T) {
				want := strings.ReplaceAll(string(kept(t, name+".txt")), "\r", "")
				assert.Equal(t, want, string(game.transcript(t, kept(t, name+".replay"))))
			})
		}
	}
}

func tallyTranscript(t *testing.T, file []byte) (text []byte) {
	p := open(t, file)
	for _, event := range playOut(t, p) {
		if _, ok := event.Value.(Kick); !ok {
			text = fmt.Appendf(text, "%d %T\n", event.Frame, event.Value)
		}
	}
	require.NoError(t, p.Verify())
	return fmt.Appendf(text, "%d frames, ending with %016x\n", p.Frames(), shown(p).Mix)
}

func marketTranscript(t *testing.T, file []byte) (text []byte) {
	p, err := replay.Open(file, &Market{}, marketConfig)
	require.NoError(t, err)
	for _, event := range playOut(t, p) {
		switch value := event.Value.(type) {
		case lockstep.Started:
			text = fmt.Appendf(text, "%d %T {%d}\n", event.Frame, value, value.Round)
		case lockstep.Joined:
			text = fmt.Appendf(text, "%d %T {%d {%s %v}}\n", event.Frame, value, value.Seat, value.Name, value.Details)
		case lockstep.Ended:
			text = fmt.Appendf(text, "%d %T {%v %v}\n", event.Frame, value, value.Result, value.Contested)
		}
	}
	require.NoError(t, p.Verify())
	_, state, _ := p.View()
	text = fmt.Appendf(text, "%d frames, ending with %v\n", p.Frames(), state)
	require.NoError(t, p.Seek(p.Frames()-150))
	_, state, _ = p.View()
	return fmt.Appendf(text, "before that %v\n", state)
}

// The files market-v*.replay were played with these types and rules, so they must not change.
// They hold all that was stored in another way in version 1.
type (
	Stick struct {
		X   float32 `wire:"range=-1..1,bits=8"`
		Buy bool
	}
	Prices struct {
		Rope float32 `wire:"range=-1..1,bits=4"`
		Shop string
	}
	Hat    struct{ Colour string }
	Haggle struct {
		By   float32 `wire:"range=-1..1,bits=4"`
		Note string
	}
	Closing struct{ Richest int }
	Market  struct {
		mu    sync.Mutex
		Gold  big.Int
		Drift float32
		Rope  float32
		Stock map[string]int
	}
)

var marketConfig = lockstep.Config{Game: "market", FrameRate: 20, Messages: wire.NewRegistry(Prices{}, Hat{}, Haggle{}, Closing{})}

func (m *Market) Init(setup lockstep.Setup) {
	m.Rope, m.Stock = setup.Settings.(Prices).Rope, map[string]int{"rope": setup.Rand.IntN(100)}
}

func (m *Market) Step(f *lockstep.Frame[Stick]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for seat, stick := range f.Inputs() {
		m.Drift += stick.X
		if stick.Buy {
			m.Gold.Add(&m.Gold, big.NewInt(int64(seat+1)))
		}
	}
	for _, command := range f.Commands() {
		haggle := command.Message.(Haggle)
		m.Rope += haggle.By
		m.Stock["rope"] += len(haggle.Note)
		if haggle.Note == "" {
			f.End(Closing{command.Seat})
		}
	}
}

func (m *Market) String() string { return fmt.Sprint(&m.Gold, " ", m.Drift, m.Rope, m.Stock) }

// recordMarket returns the recordings of the first player and of one who joins late.
func recordMarket(t testing.TB) (first, late []byte) {
	room := locksteptest.NewRoom[Market, Stick](netsim.WiFi, 1)
	var files [3]bytes.Buffer
	add := func(name string) *locksteptest.Peer[Market, Stick] {
		cfg := marketConfig
		cfg.Create, cfg.Players, cfg.Seats, cfg.Settings = len(room.Peers) == 0, 2, 3, Prices{Shop: "corner"}
		cfg.Local, cfg.Recorder = []lockstep.Player{{Name: name, Details: Hat{"red"}}}, replay.NewRecorder(&files[len(room.Peers)])
		p, err := room.Add(&Market{}, cfg)
		require.NoError(t, err)
		return p
	}
	room.BeforeUpdate = func(p *locksteptest.Peer[Market, Stick]) {
		p.Inputs[0] = Stick{X: float32(p.Frame()/20%3 - 1), Buy: p.Frame()/7%2 == 0}
	}
	ann, bob := add("Ann"), add("Bob")
	room.Run(33 * time.Second)
	require.NoError(t, bob.Send(0, Haggle{Note: strings.Repeat("long ", 300)}))
	cyd := add("Cyd")
	room.Run(5 * time.Second)
	require.NoError(t, cyd.Send(0, Haggle{}))
	room.Run(3 * time.Second)
	for _, p := range room.Peers {
		p.SetReady(true)
	}
	room.Run(3 * time.Second)
	ann.Quit()
	cyd.Quit()
	room.Run(3 * time.Second)
	return files[0].Bytes(), files[2].Bytes()
}

// The file almanac-v1.replay was played with these types and rules, so they must not change.
// Only version 1 could hold their fields from the standard library.
type (
	Place   struct{ Zone *time.Location }
	Almanac struct {
		Once sync.Once
		Zone *time.Location
		Days []int
	}
)

var almanacConfig = lockstep.Config{Game: "almanac", FrameRate: 20, Messages: wire.NewRegistry(Place{})}

func (a *Almanac) Step(*lockstep.Frame[Keys]) {
	a.Once.Do(func() { a.Days = []int{100} })
	a.Days[0]++
}

// A TaggedAlmanac is an Almanac as it must be to play today.
type TaggedAlmanac struct {
	Once  sync.Once      `wire:"-"`
	Zone  *time.Location `wire:"-"`
	Days  []int
	Guard sync.Mutex `wire:"-"` // a type that is still allowed, so its tag counts
}

func (a *TaggedAlmanac) Step(*lockstep.Frame[Keys]) {
	a.Once.Do(func() { a.Days = []int{100} })
	a.Days[0]++
}

func TestVersion1PlaysTypesThatAreRefusedToday(t *testing.T) {
	file := kept(t, "almanac-v1.replay")
	plain, err := replay.Open(file, &Almanac{}, almanacConfig)
	require.NoError(t, err)
	require.NoError(t, plain.Verify())
	assert.Equal(t, Place{}, plain.Status().Settings)
	tagged, err := replay.Open(file, &TaggedAlmanac{}, almanacConfig)
	require.NoError(t, err)
	require.NoError(t, tagged.Verify())
	for _, frame := range []int{5, 610, 1} {
		require.NoError(t, plain.Seek(frame))
		require.NoError(t, tagged.Seek(frame))
		_, a, _ := plain.View()
		_, b, _ := tagged.View()
		assert.Equal(t, []int{100 + frame}, a.Days)
		assert.Equal(t, a.Days, b.Days)
	}
}

// The file fountain-v1.replay is a late joiner's, and was played with this type and these rules.
type Fountain struct {
	Drops []int16
	Rows  [][]int16
}

func (g *Fountain) Init(lockstep.Setup) {
	g.Drops = make([]int16, 0, 64)
	g.Rows = [][]int16{make([]int16, 0, 64)}
}

func (g *Fountain) Step(f *lockstep.Frame[Keys]) {
	for _, pool := range []*[]int16{&g.Drops, &g.Rows[0]} {
		count := f.Number()%50 + 1
		*pool = (*pool)[:count]
		(*pool)[count-1] = int16(f.Number())
	}
}

func TestVersion1PlaysAPoolThatGrowsInPlace(t *testing.T) {
	p, err := replay.Open(kept(t, "fountain-v1.replay"), &Fountain{}, lockstep.Config{Game: "fountain", FrameRate: 20})
	require.NoError(t, err)
	require.NoError(t, p.Verify())
	require.NoError(t, p.Seek(5))
	assert.NoError(t, p.Seek(p.Frames()))
}
