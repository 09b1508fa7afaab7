//go:build !js

package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/signaling/server/internal/relay"
)

const (
	// joinTimeout covers a cluster's noticing that an instance is lost, and settling.
	joinTimeout = 12 * time.Second
	retryPause  = 50 * time.Millisecond
)

var errMakesNoRoom = protocol.ErrNoRoom.Because("that URL names no room that exists, and this client may only join one; " +
	"to spectate, give the link of a room with players, and to hold a room without a seat, use Dedicated")

// asRefusal words an error for the client. Any but a refusal comes from waiting on the cluster.
func asRefusal(err error) *protocol.Refusal {
	if refusal, ok := errors.AsType[*protocol.Refusal](err); ok || err == nil {
		return refusal
	}
	return protocol.ErrUnavailable.Because("the signaling server cannot reach the rest of its cluster; try again in a moment")
}

// is compares refusals by value, since one may have come from another instance.
func is(err error, refusal *protocol.Refusal) bool { return err != nil && *asRefusal(err) == *refusal }

// greet reads the client's hello and grants its wish, or returns why not.
func (c *session) greet(r *http.Request) (refusal *protocol.Refusal) {
	s := c.server
	if refusal := checkOrigin(r, s.config.origins); refusal != nil {
		return refusal
	}
	c.visitor, refusal = s.gate.enter(c.ip)
	if refusal != nil {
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
		// An invitation is whatever path was dialed and then the code, so a join
		// takes the last part. ?create does not, or a/x and b/x would be one room.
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
	request := joinRequest{
		Game: hello.Game, Address: relay.Subscriber(c.ip), Name: hello.Name, Seats: hello.Seats, Settings: hello.Settings,
		Process: digest("process", hello.Process), Pool: digest("pool", hello.Pool), Changes: hello.Changes,
		MustLock: hello.MustLock || hello.Create,
	}
	if hello.Token != "" {
		t, ok := s.readToken(hello.Token)
		if !ok {
			return protocol.ErrRoomGone.Because("the server no longer knows this room, perhaps after a restart without a fixed secret; make a new room")
		}
		request.resume(&t, hello.Room)
		hello.Code = request.Code
	}
	resuming := request.Ticket != nil
	if s.draining.Load() && (s.clustered() || !resuming) {
		return errStopping
	}
	dedicated := hello.Settings.Dedicated && !hello.List
	if resuming {
		dedicated = request.Ticket.hostedBy(request.Ticket.Member)
	}
	applicant := Applicant{
		Address: c.ip, Game: request.Game, Code: hello.Code, Name: request.Name,
		Dedicated: dedicated, Spectator: request.Seats == 0 && !hello.List && !dedicated,
		Credential: hello.Credential, Identity: request.Identity, Resuming: resuming, Listing: hello.List,
	}
	if err := s.askHooks(r, &applicant); err != nil {
		return err
	}
	request.Identity = applicant.Identity
	c.startICE(applicant)

	ctx, cancel := context.WithTimeout(s.stopped, joinTimeout)
	defer cancel()
	for {
		err := c.attempt(ctx, hello, &request)
		request.RefusedBy = ""
		if is(err, errNotThere) {
			request.RefusedBy = request.Code
			request.Avoid = append(request.Avoid, request.Code)
		} else if !is(err, errMoved) {
			return err
		}
		if request.Mode == quick {
			request.Code = "" // the lobby will name another
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return err
		}
	}
}

// askHooks fills in a newcomer's identity, and refuses a client that a hook refuses.
func (s *Server) askHooks(r *http.Request, a *Applicant) (err error) {
	if s.config.Identify != nil && !a.Resuming {
		a.Identity, err = s.config.Identify(r, *a)
	}
	if err == nil && (len(a.Identity) > protocol.MaxIdentity || !utf8.ValidString(a.Identity)) {
		// Cutting or mending it could make two accounts one.
		s.config.Logger.Error("the Identify hook must return UTF-8 text", "max_bytes", protocol.MaxIdentity, "bytes", len(a.Identity))
		err = errors.New("the server cannot use this player's identity; tell its operator")
	}
	if err == nil && s.config.Admit != nil {
		err = s.config.Admit(r, *a)
	}
	if err != nil {
		return protocol.ErrDenied.Because("%s", cmp.Or(strings.TrimSpace(err.Error()), "the server does not admit this player"))
	}
	return nil
}

// attempt makes one try. Another is worth making after errMoved and errNotThere.
func (c *session) attempt(ctx context.Context, hello *protocol.Hello, request *joinRequest) (err error) {
	switch {
	case hello.List:
		return c.list(ctx, request.Game)
	case request.Ticket != nil:
	case hello.Code != "":
		request.Code = hello.Code
		return c.joinByCode(ctx, hello, *request)
	case hello.Settings.Dedicated:
		request.own(hello)
		request.Code = c.server.codeFor(hello)
	case hello.Quick:
		request.Mode = quick
	case hello.JoinOnly:
		return errMakesNoRoom
	default:
		request.Mode, request.Code = createOnly, protocol.FreshCode()
	}
	if request.Code == "" {
		request.Code, err = c.askQuick(ctx, *request)
		if err != nil {
			return err
		}
	}
	_, err = c.join(ctx, hello, *request)
	return err
}

func (c *session) joinByCode(ctx context.Context, hello *protocol.Hello, request joinRequest) error {
	// Past the limit even a right code is refused, or refusals would show the wrong ones.
	if c.visitor.guesses.Tokens() < 1 {
		return protocol.ErrRateLimited.Because("your network has tried too many wrong codes or passwords; wait a minute")
	}
	settled := c.server.config.Cluster.Settled()
	request.Mode = joinOnly
	switch {
	case hello.Settings.Dedicated:
		request.own(hello)
	case hello.Create && !hello.JoinOnly && settled:
		request.Mode = joinOrCreate
	}
	created, err := c.join(ctx, hello, request)
	if errors.Is(err, protocol.ErrNoRoom) && (!settled || !c.server.config.Cluster.Settled()) {
		return errMoved
	}
	found := err == nil && !created || errors.Is(err, protocol.ErrFull) || errors.Is(err, protocol.ErrHostGone)
	if !found && !is(err, errMoved) {
		c.visitor.guesses.Reserve() // runs into debt, so guessing in parallel gains nothing
	}
	if errors.Is(err, protocol.ErrNoRoom) && hello.Create && hello.JoinOnly {
		return errMakesNoRoom
	}
	return err
}

func (c *session) join(ctx context.Context, hello *protocol.Hello, request joinRequest) (created bool, err error) {
	s, name := c.server, roomName(request.Game, request.Code)
	request.Lock, request.Key = digest(name, plainPassword(hello.Password)), digest(name, hello.Key)
	if request.mayAdvertise() {
		request.Lobby, err = s.lobbies.locate(ctx, request.Game)
		if err != nil {
			return false, err
		}
	}
	// The claim comes last, since only the room's answer releases an unused one.
	// Until the cluster settles, a name that nobody holds may be a room about to be rebuilt.
	awaitsRebuild := request.Mode == own && !s.config.Cluster.Settled()
	instance, err := s.config.Cluster.Locate(ctx, name, request.Mode != joinOnly && !awaitsRebuild)
	if err != nil {
		return false, err
	}
	if instance == 0 && awaitsRebuild {
		return false, errMoved
	}
	if instance == 0 {
		return false, request.noRoom()
	}
	if request.Mode == joinOrCreate && !s.config.Cluster.Settled() {
		request.Mode = joinOnly // an instance was lost during the wait, perhaps with this room
	}
	c.place.Store(&place{instance, name})
	answer, err := c.ask(ctx, instance, &envelope{Op: opJoin, Name: name, Join: &request})
	if err != nil || answer.Ticket == nil {
		return false, cmp.Or(err, error(errMoved))
	}
	c.setWeight(answer.Ticket.weight())
	return answer.Ticket.Member == protocol.FirstID || request.Mode == own, nil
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
