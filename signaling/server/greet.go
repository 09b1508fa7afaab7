//go:build !js

package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"math/big"
	"net/http"
	"strings"
	"time"

	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/signaling/server/internal/relay"
)

const (
	// joinTimeout covers a cluster's noticing that an instance is lost, and settling.
	joinTimeout = 12 * time.Second
	retryPause  = 50 * time.Millisecond

	// Of each set of look-alikes (0 O Q, 1 I L, 2 Z, 5 S, 6 G, 8 B, U V) the
	// alphabet has one at most. There are 25^7 codes: six billion.
	codeAlphabet = "23456789ACDEFHJKMNPRTUWXY"
	codeLength   = 7
)

func freshCode() string {
	code := make([]byte, codeLength)
	for i := range code {
		n, _ := rand.Int(rand.Reader, big.NewInt(int64(len(codeAlphabet)))) // the system's source never fails
		code[i] = codeAlphabet[n.Int64()]
	}
	return string(code)
}

// asRefusal words an error for the client. Any but a refusal comes from waiting on the cluster.
func asRefusal(err error) *protocol.Refusal {
	if refusal, ok := errors.AsType[*protocol.Refusal](err); ok || err == nil {
		return refusal
	}
	return protocol.ErrUnavailable.Because("the signaling server cannot reach the rest of its cluster; try again in a moment")
}

// moved compares by value, since the refusal may have come from another instance.
func moved(err error) bool { return err != nil && *asRefusal(err) == *errMoved }

// greet reads the client's hello and grants its wish, or returns why not.
func (c *session) greet(r *http.Request) (refusal *protocol.Refusal) {
	s := c.server
	if refusal = checkOrigin(r, s.config.Origins); refusal != nil {
		return refusal
	}
	if c.visitor, refusal = s.gate.enter(c.ip); refusal != nil {
		return refusal
	}
	var hello *protocol.Hello
	if !c.read(func(m protocol.Message, _ []byte) { hello = m.Hello }) {
		c.hangUp()
	}
	if hello == nil {
		return protocol.ErrProtocol.Because("a client's first message must be its hello")
	}
	create, err := protocol.WantsCreate(r.URL.Query())
	if err != nil {
		return asRefusal(err)
	}
	hello.Create = hello.Create || create
	if hello.Code == "" && hello.Token == "" && !hello.List {
		hello.Code = strings.Trim(r.URL.Path, "/")
		// An invitation is whatever path was dialed, and then the code. Making
		// rooms so would merge a/x with b/x.
		if !hello.Create {
			hello.Code = hello.Code[strings.LastIndex(hello.Code, "/")+1:]
		}
	}
	if err := hello.Clean(); err != nil {
		return asRefusal(err)
	}
	return asRefusal(c.grant(r, hello))
}

func (c *session) grant(r *http.Request, hello *protocol.Hello) error {
	s := c.server
	request := joinRequest{Game: hello.Game, Address: relay.Subscriber(c.ip), Name: hello.Name, Seats: hello.Seats, Settings: hello.Settings}
	if hello.Token != "" {
		t, ok := s.readToken(hello.Token)
		if !ok {
			return protocol.ErrRoomGone.Because("the server no longer knows this room, perhaps after a restart without a fixed secret; make a new room")
		}
		request.Mode, request.Ticket, request.Last = resume, &t, hello.Room
		request.Game, request.Name, request.Seats, hello.Code = t.Game, t.Name, t.Seats, t.Code
	}
	resuming := request.Ticket != nil
	if s.draining.Load() && (s.clustered() || !resuming) {
		return errStopping
	}
	if s.config.Admit != nil {
		if err := s.config.Admit(r, Applicant{
			Address: c.ip, Game: request.Game, Code: hello.Code, Name: request.Name, Spectator: request.Seats == 0 && !hello.List,
			Credential: hello.Credential, Resuming: resuming, Listing: hello.List,
		}); err != nil {
			return protocol.ErrDenied.Because("%v", err)
		}
	}

	ctx, cancel := context.WithTimeout(s.stopped, joinTimeout)
	defer cancel()
	for {
		err := c.attempt(ctx, hello, request)
		if !moved(err) {
			return err
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return err
		}
	}
}

// attempt makes one try, and returns errMoved if another is worth making.
func (c *session) attempt(ctx context.Context, hello *protocol.Hello, request joinRequest) (err error) {
	request.Code = hello.Code
	switch {
	case hello.List:
		return c.list(ctx, request.Game)
	case request.Mode == resume:
	case hello.Code != "":
		return c.joinByCode(ctx, hello, request)
	case hello.Quick:
		request.Mode = quick
		if request.Code, err = c.askQuick(ctx, request); err != nil {
			return err
		}
	default:
		request.Mode, request.Code = createOnly, freshCode()
	}
	_, err = c.join(ctx, hello, request)
	return err
}

func (c *session) joinByCode(ctx context.Context, hello *protocol.Hello, request joinRequest) error {
	// Past the limit even a right code is refused, or refusals would show the wrong ones.
	if c.visitor.guesses.Tokens() < 1 {
		return protocol.ErrRateLimited.Because("your network has tried too many wrong codes or passwords; wait a minute")
	}
	settled := c.server.config.Cluster.Settled()
	if request.Mode = joinOnly; hello.Create && settled {
		request.Mode = joinOrCreate
	}
	member, err := c.join(ctx, hello, request)
	if errors.Is(err, protocol.ErrNoRoom) && (!settled || !c.server.config.Cluster.Settled()) {
		return errMoved
	}
	if found := member > protocol.Creator || errors.Is(err, protocol.ErrFull); !found && !moved(err) {
		c.visitor.guesses.Reserve() // runs into debt, so guessing in parallel gains nothing
	}
	return err
}

func (c *session) join(ctx context.Context, hello *protocol.Hello, request joinRequest) (_ protocol.MemberID, err error) {
	s, name := c.server, roomName(request.Game, request.Code)
	request.Lock, request.Key = digest(name, hello.Password), digest(name, hello.Key)
	if request.mayAdvertise() {
		if request.Lobby, err = s.lobbies.locate(ctx, request.Game); err != nil {
			return 0, err
		}
	}
	// The claim comes last, since only the room's answer releases an unused one.
	instance, err := s.config.Cluster.Locate(ctx, name, request.Mode != joinOnly)
	if err != nil {
		return 0, err
	}
	if instance == 0 {
		return 0, request.noRoom()
	}
	if request.Mode == joinOrCreate && !s.config.Cluster.Settled() {
		request.Mode = joinOnly // an instance was lost during the wait, perhaps with this room
	}
	c.place.Store(&place{instance, name})
	answer, err := c.ask(ctx, instance, &envelope{Op: opJoin, Name: name, Join: &request})
	if err != nil || answer.Ticket == nil {
		return 0, cmp.Or(err, error(errMoved))
	}
	return answer.Ticket.Member, nil
}

func (c *session) askQuick(ctx context.Context, request joinRequest) (string, error) {
	if request.Seats > request.Settings.Players {
		return "", request.tooManySeats()
	}
	lobby, err := c.server.lobbies.locate(ctx, request.Game)
	if err != nil {
		return "", err
	}
	answer, err := c.ask(ctx, lobby, &envelope{Op: opQuick, Name: lobbyName(request.Game), Join: &request})
	if err != nil {
		return "", err
	}
	return answer.Code, nil
}

func (c *session) list(ctx context.Context, game string) error {
	lobby, err := c.server.lobbies.locate(ctx, game)
	if err != nil {
		return err
	}
	answer, err := c.ask(ctx, lobby, &envelope{Op: opList, Name: lobbyName(game)})
	if err == nil {
		c.send(answer.Frame)
		c.hangUp()
	}
	return err
}

// askTimeout is long for a live instance, and leaves the client time to try again.
const askTimeout = 3 * time.Second

func (c *session) ask(ctx context.Context, to Instance, e *envelope) (*envelope, error) {
	e.Session = c.address
	c.server.post(to, e)
	var late <-chan time.Time
	if to != c.server.self { // which has answered already
		late = time.After(askTimeout)
	}
	select {
	case answer := <-c.answers:
		if answer.Op == opDeclined {
			return nil, answer.Refusal
		}
		return answer, nil
	case <-late:
		return nil, context.DeadlineExceeded
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
