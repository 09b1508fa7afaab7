package netcode

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/netcode/rtc"
	"github.com/instep-netcode/instep/signaling"
	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/wire"
)

// Options describe the game, the match and this peer's part in it. The zero
// value is one of two players, with rollback, at 60 frames a second.
type Options struct {
	// Game keeps rooms apart. Peers that differ in one of the next three, or in
	// the types of state and input, or in the first state, are refused and told why.
	Game      string
	Version   string
	Messages  *wire.Registry // the types of commands, Settings, players' Details and results
	FrameRate int            // frames a second; default 60

	// The values of the peer that makes the match hold for everybody.
	Players  int           // needed to start; default: the local ones, and one more unless offline
	Seats    int           // in all, for late joiners, up to 128; default Players
	Lobby    bool          // start only when all are ready and the host calls Start
	Closed   bool          // turn new players away once the match has started
	Settings wire.Message  // such as the map and rules, passed to the state's Init
	KeepSeat time.Duration // for a player who has gone silent; default 2 minutes
	Seed     uint64        // default: random
	// WaitForAll makes the match wait, up to KeepSeat, for a player who is hidden, loading or cut off.
	WaitForAll bool
	// Resume is a file from [Match.Save]. The match is made from it, and has its
	// seats and settings. In a room that has that match already, this peer joins it.
	Resume []byte

	// Name is that of the first local player, or of a spectator. Names are made
	// one line of plain text, which may take up to 64 characters and 128 bytes.
	Name string
	// Local lists the players at this machine, if there are several, or if
	// they have Details. Update takes their inputs in this order.
	Local []lockstep.Player
	// Secret holds this peer's seats: pass an earlier [Match.Secret] to get them
	// back after a restart. The default is random, except that a page that was
	// reloaded gets back the one it had.
	Secret         string
	Spectate       bool          // watch without a seat, in a room that exists
	SpectatorDelay time.Duration // watch this much later
	// Dedicated makes a room and its match, and hosts them for good without a seat.
	// Update then takes no inputs. After a restart, the same Secret and URL reclaim the room.
	Dedicated bool

	// Password locks a room that is made, and opens one that is joined. With
	// ?create or Resume, a room that exists without one gives [signaling.ErrNotLocked].
	Password string
	// Credential goes to the server's hooks, which admit and identify this peer.
	Credential string
	// Quick joins whoever is waiting for a match of this Game, Version and
	// number of Seats, or makes a room and waits. A code in the URL wins over it.
	// With Dedicated, it has quick match send players to this room. Otherwise,
	// with Resume, it is an error unless the URL has a code.
	Quick bool
	// Public puts a room that is made in the game's [List], with up to 1,024
	// bytes of the game's own Details.
	Public  bool
	Details string
	// Spectators is how many a room that is made admits, up to the default of
	// 32, or of 256 with Dedicated. Negative admits none.
	Spectators int
	// RelayOnly hides this peer's address from the others, at the cost of a
	// detour through the server. Links with spectators always take that detour.
	RelayOnly bool

	// These tune the engine, as in [lockstep.Config].
	Classic       bool           // never predict: wait for every input
	Window        int            // frames that may be predicted; default one second's
	Delay         lockstep.Delay // default: automatic
	Unsaved       bool           // the state cannot be copied
	StepBudget    int            // steps an Update; default: as many as are timed to fit a frame
	ExactFloats   bool           // refuse any build that "instep go" has not made exact
	StateBudget   int            // bytes of saved states; default 128 MB
	ChecksumEvery int            // frames; default half a second's
	Verdicts      bool           // also report when an event is confirmed or cancelled
	Audit         bool           // run each frame again, to find what is not deterministic

	// Record gets the match as a replay, complete once Close returns. It is
	// written to every few seconds from another goroutine, so leave it alone until then.
	Record io.Writer
	// KeyframeEvery is how often a recording stores the state, for seeking. Zero
	// means 30 seconds, or less often for a large state, and a negative value never.
	KeyframeEvery time.Duration
	// Link lays a bad network on all that this peer sends and receives, so that
	// one peer's setting gives the whole round trip. See [Match.SetLink].
	Link netsim.Conditions
	// Logger hears of desyncs and refusals, and of links at the debug level.
	// The default is slog.Default().
	Logger *slog.Logger

	// DialContext and Net, if set, supply the connection to the server and the
	// UDP sockets. Browsers ignore them.
	DialContext func(ctx context.Context, network, address string) (net.Conn, error)
	Net         rtc.Net
}

// withDefaults fills in the zero values. By default a match waits for that
// many other players besides the local ones.
func (o Options) withDefaults(others int) Options {
	o = o.fitSave(others == 0)
	o.Local = slices.Clone(o.Local)
	if len(o.Local) == 0 && !o.Dedicated {
		o.Local = make([]lockstep.Player, 1)
	}
	for i := range o.Local {
		o.Local[i].Name = protocol.OneLine(o.Local[i].Name)
	}
	o.Name = protocol.OneLine(o.Name)
	if len(o.Local) > 0 {
		o.Name = cmp.Or(o.Name, o.Local[0].Name)
		o.Local[0].Name = cmp.Or(o.Local[0].Name, o.Name)
	}
	o.Players = cmp.Or(o.Players, min(max(1, len(o.Local))+others, cmp.Or(o.Seats, lockstep.MaxSeats)))
	o.Seats = cmp.Or(o.Seats, max(o.Players, len(o.Local)))
	o.FrameRate = cmp.Or(o.FrameRate, 60)
	o.Seed = cmp.Or(o.Seed, rand.Uint64())
	o.Secret = strings.TrimSpace(o.Secret) // it may have been kept in a file
	o.Logger = cmp.Or(o.Logger, slog.Default())
	return o
}

func (o Options) check() error {
	switch {
	case o.Dedicated && o.Spectate:
		return errors.New("netcode: a Dedicated host sees the whole match already; leave Spectate out")
	case o.Dedicated && len(o.Local) > 0:
		return errors.New("netcode: a Dedicated host takes no seat; leave Local out, and let its players join as guests")
	}
	return nil
}

// online keeps a saved match out of quick match, where it would take over a stranger's lobby.
func (o Options) online(url string) (Options, error) {
	if o.Quick && o.Resume != nil && !o.Dedicated {
		if codeIn(url) == "" {
			return o, errors.New("netcode: Quick finds strangers, who have no seats in the match to Resume; leave Quick out, and invite its players")
		}
		o.Quick = false // what looks like a code may be the path at which the server is mounted
	}
	return o.withDefaults(1), nil
}

// offline refuses options with which a lone peer would wait for ever.
func (o Options) offline() (Options, error) {
	if o.Dedicated {
		return o, errors.New("netcode: offline nobody can come to a Dedicated host; use Join")
	}
	if len(o.Local) == 0 && o.Resume == nil && o.Players <= lockstep.MaxSeats {
		o.Local = make([]lockstep.Player, max(o.Players, 0))
	}
	o = o.withDefaults(0)
	switch {
	case o.Spectate:
		return o, errors.New("netcode: offline there is nobody to spectate; use Join, or package replay")
	case o.Players > len(o.Local):
		return o, fmt.Errorf("netcode: Players is %d, but offline only the %d in Local can come; list them all there", o.Players, len(o.Local))
	}
	return o, nil
}

func (o Options) engine(recorder lockstep.Recorder) lockstep.Config {
	return lockstep.Config{
		Game: o.Game, Version: o.Version, Messages: o.Messages, FrameRate: o.FrameRate,
		Players: o.Players, Seats: o.Seats, Lobby: o.Lobby, Closed: o.Closed,
		Settings: o.Settings, KeepSeat: o.KeepSeat, Seed: o.Seed, WaitForAll: o.WaitForAll, Resume: o.Resume,
		Dedicated: o.Dedicated, Create: o.Dedicated,
		Local: o.Local, Secret: o.derive("seat"), Spectate: o.Spectate, SpectatorDelay: o.SpectatorDelay,
		Classic: o.Classic, Window: o.Window, Delay: o.Delay, Unsaved: o.Unsaved,
		StateBudget: o.StateBudget, ChecksumEvery: o.ChecksumEvery, Verdicts: o.Verdicts, Audit: o.Audit,
		StepBudget: o.StepBudget, ExactFloats: o.ExactFloats, Recorder: recorder, Logger: o.Logger,
	}
}

func (o Options) room() signaling.Options {
	return signaling.Options{
		Game: o.Game, Name: o.Name, Spectator: o.Spectate, JoinOnly: o.Spectate, Dedicated: o.Dedicated, Seats: len(o.Local),
		Key: fmt.Sprintf("%x", o.derive("room")), Password: o.Password, Credential: o.Credential,
		Quick: o.Quick, Pool: fmt.Sprintf("%x", o.Version), Players: o.Seats, Spectators: o.Spectators, Public: o.Public, Details: o.Details,
		MustLock:    o.Resume != nil, // a peer that brings the match takes the room for its own
		DialContext: o.DialContext,
	}
}

// derive gives the server and the peers different secrets, so that neither can use the other's.
func (o Options) derive(purpose string) lockstep.Secret {
	sum := sha256.Sum256([]byte(purpose + ":" + o.Secret))
	return lockstep.Secret(sum[:])
}
