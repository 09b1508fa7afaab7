//go:build !js

package server_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/signaling"
	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/signaling/server"
)

// accounts knows a player by a credential such as "ann's ticket".
func accounts(_ *http.Request, a server.Applicant) (string, error) {
	account, signed := strings.CutSuffix(a.Credential, "'s ticket")
	if !signed && a.Credential != "" {
		return "", errors.New("sign in again")
	}
	return account, nil
}

func (w *world) restart(config server.Config) {
	w.stop()
	w.start(config)
	time.Sleep(3 * time.Second)
}

func TestOnlyTheHostAndTheCreatorChangeTheRoom(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann, bo := w.pair(options{})
		assert.Equal(w, ann.ID(), bo.Room().Host)
		for _, err := range []error{bo.SetPublic(true), bo.SetDetails("x"), bo.StopWaiting(), bo.SetWaiting(true), bo.SetMergeable(true), bo.SetHost(bo.ID()), bo.Kick(ann.ID()), bo.Ban("ann")} {
			assert.ErrorIs(w, err, signaling.ErrDenied)
		}
		for _, update := range []protocol.Update{{Public: new(true)}, {Details: new("x")}, {Kick: []protocol.MemberID{bo.ID()}}, {Ban: []string{"bo"}}, {Host: bo.ID()}} {
			r := w.line().raw(ann.URL(), nil)
			r.enter()
			require.NoError(w, r.send(protocol.Encode(update)))
			r.endsWith(protocol.ErrDenied)
		}
		assert.Empty(w, w.list(""))
		assert.Equal(w, ann.ID(), bo.Room().Host)

		require.NoError(w, ann.SetHost(bo.ID()))
		bo.heard()
		require.NoError(w, bo.SetPublic(true))
		require.NoError(w, ann.SetDetails("the creator's"))
		assert.Equal(w, []string{"Bo", "the creator's"}, []string{w.list("")[0].Host, w.list("")[0].Details})
	})
}

func TestTheHostsRolePassesOn(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		watcher := w.join(base, options{Spectator: true})
		assert.Zero(w, watcher.Room().Host)
		ann := w.join(watcher.URL(), options{Key: "Ann's"})
		bo, cy := w.join(watcher.URL(), options{}), w.join(watcher.URL(), options{})
		require.NoError(w, ann.SetHost(watcher.ID()))
		reloaded := w.join(watcher.URL(), options{Key: "Ann's"})
		assert.Equal(w, reloaded.ID(), bo.Room().Host, "it stays with a player who reloads, and never goes to a spectator")

		reloaded.vanish()
		assert.ErrorIs(w, bo.SetPublic(true), signaling.ErrDenied, "a host who is away keeps it")
		require.NoError(w, reloaded.SetPublic(true))
		time.Sleep(20 * time.Second)
		assert.Equal(w, bo.ID(), cy.Room().Host)
		reloaded.down.Store(false)
		time.Sleep(3 * time.Second)
		assert.NoError(w, reloaded.Err(), "the update that it could not send is dropped")
		assert.Empty(w, w.list(""))
	})
}

func TestAnUpdateThatCrossesTheHandoverIsIgnored(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		ann := w.join(base, options{})
		r := w.line().raw(ann.URL(), nil)
		require.NoError(w, ann.SetHost(r.enter().Self))
		ann.heard()
		require.NoError(w, r.send(protocol.Encode(protocol.Update{Host: ann.ID()})))
		require.NoError(w, r.send(protocol.Encode(protocol.Update{Public: new(true)})))
		assert.Empty(w, w.list(""))
		assert.Empty(w, w.stats().Refusals)
	})
}

func TestAGuestGainsNothingByRebuildingTheRoom(t *testing.T) {
	config := server.Config{Secret: lasting.Secret, Identify: accounts}
	inWorld(t, config, func(w *world) {
		ann, hello := w.join(base, options{Details: "Ann's"}), plainHello()
		welcome := w.line().raw(ann.URL(), nil).enter()
		ann.down.Store(true)
		w.restart(config)

		hello.Token, hello.Room = welcome.Pass.Token, &protocol.Room{
			Settings: protocol.Settings{Players: 16, Public: true, Details: "graffiti"}, Waiting: true, Quick: true, Host: welcome.Self,
			Members: []protocol.Member{{ID: welcome.Self, Seats: 1, Identity: "ann"}, {ID: welcome.Self + 1, Seats: 1, Identity: "ann"}},
		}
		room := w.line().raw(base, nil).greet(hello).Welcome.Room
		assert.False(w, room.Public || room.Waiting || room.Quick)
		assert.Equal(w, ann.ID(), room.Host)
		assert.Equal(w, []string{"", ""}, []string{room.Members[0].Identity, room.Members[1].Identity})

		ann.down.Store(false)
		time.Sleep(2 * time.Second)
		assert.Equal(w, "Ann's", ann.Room().Details)
	})
}

func TestTheNewestTicketDecidesARebuiltRoom(t *testing.T) {
	inWorld(t, lasting, func(w *world) {
		ann, bo := w.pair(options{})
		cy := w.join(ann.URL(), options{})
		cy.vanish() // so that it never hears of what follows
		require.NoError(w, ann.SetPublic(true))
		require.NoError(w, ann.Kick(cy.ID()))
		time.Sleep(2 * time.Second)
		ann.down.Store(true)
		bo.down.Store(true)
		w.stop()
		cy.down.Store(false)
		w.restart(lasting)
		require.True(w, cy.Connected())

		bo.down.Store(false)
		time.Sleep(6 * time.Second)
		assert.ErrorIs(w, cy.Err(), signaling.ErrKicked)
		assert.Len(w, w.list(""), 1)
		time.Sleep(20 * time.Second)
		assert.Equal(w, bo.ID(), bo.Room().Host, "the host never came back")
	})
}

func TestBansOutliveARoomThatChangedBeforeTheyCameBack(t *testing.T) {
	inWorld(t, lasting, func(w *world) {
		ann := w.join(base, options{Public: true})
		hello, welcome := plainHello(), w.line().raw(ann.URL(), nil).enter()
		require.NoError(w, ann.Kick(welcome.Self))
		ann.heard()
		ann.down.Store(true)
		w.restart(lasting)

		hello.Token = welcome.Pass.Token // with no room, so that it is rebuilt unlisted
		r := w.line().raw(base, nil)
		r.greet(hello)
		ann.down.Store(false)
		r.endsWith(protocol.ErrKicked)
	})
}

// visit says hello from a line as the process of that name would, and returns the answer.
func (l *line) visit(url, process string, seats int) protocol.Message {
	hello := plainHello()
	hello.Process, hello.Seats = process, seats
	return l.raw(url, nil).greet(hello)
}

func TestAKickedPlayerIsKeptOut(t *testing.T) {
	inWorld(t, lasting, func(w *world) {
		ann, home := w.join(base, options{}), w.line()
		require.NoError(w, ann.Kick(home.visit(ann.URL(), "Bo's tab", 1).Welcome.Self))
		for range 2 {
			time.Sleep(4 * time.Second)
			for seats := range 2 {
				assert.ErrorIs(w, home.visit(ann.URL(), "a new tab", seats).Refusal, signaling.ErrKicked, "by address")
				assert.ErrorIs(w, w.line().visit(ann.URL(), "Bo's tab", seats).Refusal, signaling.ErrKicked, "by tab")
			}
			assert.NotNil(w, w.line().visit(ann.URL(), "Cy's tab", 1).Welcome)
			w.restart(lasting)
		}
		assert.NotNil(w, home.visit(w.join(base, options{}).URL(), "Bo's tab", 1).Welcome, "a ban is of one room")
	})
}

func TestABanSparesWhatAnotherMemberShares(t *testing.T) {
	inWorld(t, server.Config{}, func(w *world) {
		home := w.line() // every client of this test is in one process, too
		ann := home.join(base, options{})
		bo := home.join(ann.URL(), options{Name: "Bo", Key: "Bo's"})
		require.NoError(w, ann.Kick(bo.ID()))
		bo.heard()
		_ = w.refused(signaling.ErrKicked, ann.URL(), options{Key: "Bo's", Spectator: true})
		bo.says(ann, "goodbye")
		time.Sleep(3 * time.Second)
		ann.hears("joined Bo", "signal Bo: goodbye", "left Bo")
		assert.ErrorIs(w, bo.Err(), signaling.ErrKicked)
		home.join(ann.URL(), options{Name: "Ann's brother"})
	})
}

func TestAKickOutlastsEveryRace(t *testing.T) {
	for name, before := range map[string]func(ann, bo player){
		"it has left":              func(_, bo player) { bo.Close() },
		"it is away":               func(_, bo player) { bo.vanish() },
		"it stayed away":           func(_, bo player) { bo.vanish(); time.Sleep(time.Minute) },
		"the host's socket is cut": func(ann, _ player) { ann.last().muted.Store(true) },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, server.Config{}, func(w *world) {
				ann, bo := w.pair(options{})
				before(ann, bo)
				require.NoError(w, ann.Kick(bo.ID()))
				time.Sleep(time.Second)
				bo.down.Store(false)
				time.Sleep(15 * time.Second)
				assert.Equal(w, []string{"Ann"}, ann.names())
				assert.Error(w, bo.Err())
				_ = bo.refused(signaling.ErrKicked, ann.URL(), options{})
			})
		})
	}
}

func TestIdentityIsSeenByAllAndBansUseIt(t *testing.T) {
	var admitted []string
	config := server.Config{Secret: lasting.Secret, Identify: accounts, Admit: func(_ *http.Request, a server.Applicant) error {
		admitted = append(admitted, a.Identity)
		return nil
	}}
	inWorld(t, config, func(w *world) {
		ann := w.join(base, options{Credential: "ann's ticket"})
		bo := w.join(ann.URL(), options{Name: "ann", Credential: "bo's ticket"})
		assert.Equal(w, []string{"ann", "bo"}, admitted)
		assert.EqualError(w, w.refused(signaling.ErrDenied, ann.URL(), options{Credential: "ann"}), "sign in again")

		_ = w.refused(signaling.ErrDenied, ann.URL(), options{Credential: strings.Repeat("x", 129) + "'s ticket"})

		config.Admit = nil
		w.restart(config)
		for _, p := range []player{ann, bo} {
			members := p.Room().Members
			assert.Equal(w, []string{"ann", "bo"}, []string{members[0].Identity, members[1].Identity})
		}

		second := w.join(ann.URL(), options{Credential: "bo's ticket", Spectator: true})
		require.NoError(w, ann.Kick(bo.ID()))
		time.Sleep(4 * time.Second)
		assert.ErrorIs(w, second.Err(), signaling.ErrKicked)
		_ = w.refused(signaling.ErrKicked, ann.URL(), options{Credential: "bo's ticket"})
		_ = bo.refused(signaling.ErrKicked, ann.URL(), options{})
		bo.join(ann.URL(), options{Credential: "bo's sister's ticket"})
	})
}

func TestKickingOnesOwnAccountBansNeitherItNorOneself(t *testing.T) {
	inWorld(t, server.Config{Identify: accounts}, func(w *world) {
		first, second := w.pair(options{Credential: "ann's ticket"})
		require.NoError(w, first.Kick(second.ID()))
		require.NoError(w, first.Kick(first.ID()))
		time.Sleep(4 * time.Second)
		assert.ErrorIs(w, second.Err(), signaling.ErrKicked)
		assert.NoError(w, first.Err())
	})
}

func TestAnIdentityIsBannedByName(t *testing.T) {
	inWorld(t, server.Config{Identify: accounts}, func(w *world) {
		ann := w.join(base, options{Credential: "ann's ticket"})
		bo := w.join(ann.URL(), options{Credential: "bo's ticket"})
		for _, identity := range []string{"ann", "bo", "cy"} {
			require.NoError(w, ann.Ban(identity))
		}
		time.Sleep(4 * time.Second)
		assert.NoError(w, ann.Err())
		assert.ErrorIs(w, bo.Err(), signaling.ErrKicked)
		_ = w.refused(signaling.ErrKicked, ann.URL(), options{Credential: "cy's ticket", Spectator: true})
		w.join(ann.URL(), options{Credential: "di's ticket"})

		for _, identity := range []string{"", strings.Repeat("x", 129), "\xff"} {
			assert.ErrorIs(w, ann.Ban(identity), signaling.ErrInvalid)
		}
		r := w.line().raw(base, nil)
		r.enter()
		require.NoError(w, r.send(protocol.Encode(protocol.Update{Ban: slices.Repeat([]string{"x"}, protocol.MaxKicks+1)})))
		r.endsWith(protocol.ErrInvalid)
	})
}

func TestATokenStaysSmallAfterManyKicks(t *testing.T) {
	slow(t)
	inWorld(t, lasting, func(w *world) {
		ann := w.join(base, options{})
		for i := range 100 {
			require.NoError(w, ann.Kick(w.line().visit(ann.URL(), strings.Repeat("p", i+1), 0).Welcome.Self))
			time.Sleep(time.Second)
			ann.heard()
		}
		token := w.line().raw(ann.URL(), nil).enter().Pass.Token
		assert.Less(w, len(token), 5500)
		w.restart(lasting)
		assert.True(w, ann.Connected())
	})
}
