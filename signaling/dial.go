package signaling

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/url"
	"time"

	"github.com/instep-netcode/instep/signaling/protocol"
)

const (
	dialTimeout   = 10 * time.Second
	redialTimeout = 4 * time.Second  // shorter, to notice soon that the network is back
	answerTimeout = 15 * time.Second // a cluster that has lost an instance takes some seconds
	firstBackoff  = 50 * time.Millisecond
	lastBackoff   = 2 * time.Second
	// busyAttempts rides out an instance that is stopping behind a load balancer.
	busyAttempts = 5
)

// Dial enters a room, and returns once it is a member. The context bounds only
// that wait. The URL says which room:
//
//	wss://example.com/                a new one with a fresh code
//	wss://example.com/K7QXM4T         that one, or ErrNoRoom
//	wss://example.com/K7QXM4T?create  that one, made if need be
//
// The scheme may also be ws, http or https, and the code may be given as
// ?room=CODE, ?code=CODE, #CODE or #room=CODE. Its letter case, spaces and
// dashes do not matter.
func Dial(ctx context.Context, roomURL string, opts Options) (*Client, error) {
	d, err := newDialer(roomURL, opts)
	if err != nil {
		return nil, err
	}
	sock, answer, err := d.first(ctx, protocol.KindWelcome)
	if err != nil {
		return nil, err
	}
	if opts.Dedicated && !answer.Welcome.Room.Dedicated {
		sock.close()
		return nil, ErrVersion.Because("this signaling server is too old to have dedicated hosts; update it")
	}
	return newClient(d, sock, answer.Welcome), nil
}

// List returns up to 100 of the public rooms of opts.Game on a server: those
// with a free seat first, and then the newest first.
func List(ctx context.Context, serverURL string, opts Options) ([]Listing, error) {
	d, err := newDialer(serverURL, opts)
	if err != nil {
		return nil, err
	}
	d.hello = protocol.Hello{Version: protocol.Version, Game: d.hello.Game, Credential: opts.Credential, List: true}
	sock, answer, err := d.first(ctx, protocol.KindListings)
	if err != nil {
		return nil, err
	}
	sock.close()
	return answer.Listings.Rooms, nil
}

// dialer opens sockets to one server for one member.
type dialer struct {
	address
	opts  Options
	hello protocol.Hello
}

func newDialer(roomURL string, opts Options) (dialer, error) {
	a, err := parseAddress(roomURL)
	if err != nil {
		return dialer{}, err
	}
	if opts.Dedicated && (opts.Spectator || opts.JoinOnly) {
		return dialer{}, ErrInvalid.Because("a dedicated host makes its room, and is no spectator; leave Spectator and JoinOnly out")
	}
	d := dialer{a, opts, opts.hello()}
	d.hello.Code, d.hello.Create = a.code, a.create
	if err := d.hello.Clean(); err != nil {
		return dialer{}, err
	}
	d.hello.Key, d.hello.Process = a.secretFor(opts.Key), a.secretFor(processID())
	return d, nil
}

func (d dialer) first(ctx context.Context, want protocol.Kind) (*socket, protocol.Message, error) {
	var pause backoff
	for attempt := 1; ; attempt++ {
		sock, answer, err := d.greet(ctx, d.hello, want, dialTimeout)
		if !errors.Is(err, ErrUnavailable) || attempt == busyAttempts || !pause.wait(ctx) {
			return sock, answer, err
		}
	}
}

// greet opens a socket, says hello, and waits for an answer of the kind wanted.
func (d dialer) greet(ctx context.Context, hello protocol.Hello, want protocol.Kind, timeout time.Duration) (*socket, protocol.Message, error) {
	dialing, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	sock, err := dialSocket(dialing, d.socketURL(), d.opts)
	if err != nil {
		return nil, protocol.Message{}, d.unreachable(ctx, err)
	}

	waiting, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	stop := context.AfterFunc(waiting, sock.close)
	var frame []byte
	err = sock.write(protocol.Encode(hello))
	if err == nil {
		frame, err = sock.read()
	}
	if !stop() {
		err = waiting.Err()
	}
	answer, malformed := protocol.Decode(frame)
	switch {
	case err != nil:
		err = d.unreachable(ctx, err)
	case malformed == nil && answer.Kind == want:
		return sock, answer, nil
	case malformed == nil && answer.Kind == protocol.KindRefusal:
		err = answer.Refusal
	default:
		err = ErrProtocol.Because("the WebSocket at %s is not an Instep signaling server; check the URL", d.url.Host)
	}
	sock.close()
	return nil, answer, err
}

// unreachable explains a socket's failure, unless the caller has canceled.
func (d dialer) unreachable(ctx context.Context, cause error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	if withURL, ok := errors.AsType[*url.Error](cause); ok {
		cause = withURL.Err // the URL's query may hold a secret
	}
	return networkError{
		ErrUnreachable.Because("cannot reach a signaling server at %s://%s (%v); check the URL, the network, and that the server is running",
			d.url.Scheme, d.url.Host, cause),
		cause,
	}
}

// networkError is a refusal through which errors.Is also finds the network's error.
type networkError struct {
	*Refusal
	cause error
}

func (e networkError) Unwrap() []error { return []error{e.Refusal, e.cause} }

// backoff is a pause that doubles. It is random, so that the clients of a
// failed server do not all return at once.
type backoff time.Duration

// wait reports whether ctx outlasted the pause.
func (b *backoff) wait(ctx context.Context) bool {
	pause := min(max(2*time.Duration(*b), firstBackoff), lastBackoff)
	*b = backoff(pause)
	select {
	case <-time.After(pause/2 + rand.N(pause/2)):
		return true
	case <-ctx.Done():
		return false
	}
}
