package rtc

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

const (
	// Browsers move to a better pair of addresses without saying so.
	pathCheck = 2 * time.Second
	// A relayed link looks for a direct path at pauses that double. A look that
	// finds none takes the link down for a few seconds, so they grow long.
	firstLook = 20 * time.Second
	lastLook  = 10 * time.Minute

	maxSignals    = 256 // waiting to be handled; more are dropped
	maxCandidates = 100 // an attempt, and waiting for one; more are dropped
)

// Link is one end of a link. Its methods are safe for concurrent use, and none
// but Close waits.
type Link struct {
	cfg     Config
	conn    atomic.Pointer[connection] // nil between connections
	state   atomic.Uint32
	signals chan signal
	changed chan struct{} // the connection's state may have changed
	renew   chan struct{}
	close   context.CancelFunc
	done    chan struct{}

	// The rest belongs to the run goroutine.
	retry     *time.Timer // runs while the link is down
	backoff   backoff
	look      *time.Timer // runs while the link is relayed
	lookAfter time.Duration
	probing   uint32   // the number of the probe that awaits its report
	tried     bool     // an attempt was made since the link was last up
	described uint32   // the attempt whose remote description is set
	added     int      // candidates of that attempt
	early     []signal // candidates that came before their description
}

// Open starts one end of a link and returns at once.
func Open(cfg Config) *Link {
	l := &Link{
		cfg:       cfg,
		signals:   make(chan signal, maxSignals),
		changed:   make(chan struct{}, 1),
		renew:     make(chan struct{}, 1),
		done:      make(chan struct{}),
		retry:     time.NewTimer(math.MaxInt64),
		look:      time.NewTimer(math.MaxInt64),
		lookAfter: firstLook,
	}
	var ctx context.Context
	ctx, l.close = context.WithCancel(context.Background())
	go l.run(ctx)
	return l
}

// Handle takes a signal from the other end. It does not keep data.
func (l *Link) Handle(data []byte) {
	s, err := decodeSignal(data, l.cfg.Offerer)
	if err != nil {
		l.trouble(err)
		return
	}
	select {
	case l.signals <- s:
	default:
		l.trouble(fmt.Errorf("%w: %d are waiting already", ErrSignal, maxSignals))
	}
}

// Send sends a datagram of 1 to MaxDatagram bytes, and reports whether the link
// took it. A link that has been up keeps trying while it is Down, so that the
// first datagram after an outage gets through. Send does not keep data.
func (l *Link) Send(data []byte) bool {
	c := l.conn.Load()
	return c != nil && len(data) > 0 && len(data) <= MaxDatagram && c.send(data)
}

// State returns the link's state.
func (l *Link) State() State { return State(l.state.Load()) }

// Renew says that signals may have been lost, or that an end may be on another
// network. Unless the link is Direct, it looks for a path again without waiting.
// Call it at both ends.
func (l *Link) Renew() { notify(l.renew) }

// Close ends the link, within about two seconds whatever the network does.
// Receive is not called after it returns.
func (l *Link) Close() {
	l.close()
	<-l.done
}

func (l *Link) run(ctx context.Context) {
	defer close(l.done)
	defer l.state.Store(uint32(Down))
	defer l.hangUp()
	defer l.retry.Stop()
	defer l.look.Stop()
	check := time.NewTicker(pathCheck)
	defer check.Stop()
	if l.cfg.Offerer {
		l.trouble(l.offer(false))
	}
	for {
		select {
		case s := <-l.signals:
			l.trouble(l.handle(s))
		case <-l.changed:
			l.refresh()
		case <-check.C:
			l.refresh()
		case <-l.retry.C:
			if l.State() == Down {
				l.backoff.failures++
				l.mend()
			} else {
				// A browser stays up through a restart, so no change of state ended the attempt.
				l.settle()
			}
		case <-l.look.C:
			l.lookAfter = min(2*l.lookAfter, lastLook)
			l.look.Reset(l.lookAfter)
			l.signal(signal{Kind: wish, Attempt: number()})
		case <-l.renew:
			l.backoff.failures = 0
			l.mend()
		case <-ctx.Done():
			return
		}
	}
}

// refresh reads the state afresh, since pion's callbacks come in any order.
func (l *Link) refresh() {
	state := Down
	if c := l.conn.Load(); c != nil {
		state = c.state()
	}
	if State(l.state.Swap(uint32(state))) == state {
		return
	}
	if l.cfg.Changed != nil {
		l.cfg.Changed(state)
	}
	l.planLook(state)
	if state != Down {
		l.settle()
	} else if !l.tried {
		l.mend()
	}
}

// planLook schedules a relayed link's next look for a direct path. The answerer
// asks and the offerer acts, so that both ends must agree: either may be
// RelayOnly, which the other cannot tell.
func (l *Link) planLook(state State) {
	l.look.Stop()
	if state == Direct {
		l.lookAfter = firstLook
	} else if state == Relayed && !l.cfg.Offerer && !l.cfg.RelayOnly {
		l.look.Reset(l.lookAfter)
	}
}

// settle stops retrying, since the link is up.
func (l *Link) settle() {
	l.retry.Stop()
	l.backoff = backoff{}
	l.probing = 0
	l.tried = false
}

// mend looks for a path, or a better one. Only the offerer makes attempts, but
// a path can die in one direction, so the answerer may ask for one.
func (l *Link) mend() {
	switch {
	case l.cfg.Offerer && l.State() != Direct:
		l.probe()
	case !l.cfg.Offerer && l.State() == Down:
		l.signal(signal{Kind: complaint, Attempt: number()})
	}
	if l.State() == Down {
		l.retry.Reset(l.backoff.patience())
	}
}

// probe asks whether the answerer can be signaled. A new attempt discards the
// old path, which may yet recover, so none is made unless it can be completed.
func (l *Link) probe() {
	l.probing = number()
	l.signal(signal{Kind: probe, Attempt: l.probing})
}

func (l *Link) handle(s signal) error {
	c := l.conn.Load()
	switch s.Kind {
	case complaint:
		if l.State() != Down { // an end that is down retries on its own timer
			l.probe()
		}
	case wish:
		if l.State() == Relayed && !l.cfg.RelayOnly {
			l.probe()
		}
	case probe:
		reply := signal{Kind: report, Attempt: s.Attempt, Up: l.State() != Down}
		if c != nil && (c.handshaking() || c.restartable()) {
			reply.Connection = c.id
		}
		l.signal(reply)
	case report:
		if s.Attempt == l.probing {
			return l.retryAfter(s, c)
		}
	case offer:
		return l.answer(s)
	case answer:
		if c != nil && c.attempt.Load() == s.Attempt && l.described != s.Attempt {
			return l.describe(c, s)
		}
	case candidate:
		if c != nil && s.Attempt == l.described {
			return l.add(c, s)
		}
		if len(l.early) == maxCandidates {
			l.early = l.early[1:]
		}
		l.early = append(l.early, s)
	}
	return nil
}

// retryAfter acts on the answerer's report.
func (l *Link) retryAfter(report signal, c *connection) error {
	switch {
	case c == nil:
		return l.offer(false)
	case report.Up && c.state() == Direct:
		return nil
	case c.handshaking() && report.Connection == c.id:
		return nil // the retry timer is running
	}
	return l.offer(c.resumes(report.Connection))
}

// begin starts an attempt. The attempt itself may take the link down, so from
// here on only the retry timer starts another.
func (l *Link) begin() {
	l.probing = 0
	l.tried = true
	l.retry.Reset(l.backoff.patience())
}

func (l *Link) offer(restart bool) error {
	l.begin()
	id, attempt := number(), number()
	if restart {
		id = l.conn.Load().id
	}
	c, err := l.prepare(id, attempt)
	if err != nil {
		return err
	}
	sdp, err := c.offer(restart)
	if err != nil {
		c.spoiled.Store(true)
		return fmt.Errorf("rtc: making an offer: %w", err)
	}
	l.signal(signal{Kind: offer, Attempt: attempt, Connection: id, Text: sdp})
	return nil
}

func (l *Link) answer(s signal) error {
	l.begin()
	c, err := l.prepare(s.Connection, s.Attempt)
	if err != nil {
		return err
	}
	if err := l.describe(c, s); err != nil {
		return err
	}
	sdp, err := c.answer()
	if err != nil {
		c.spoiled.Store(true)
		return fmt.Errorf("rtc: making an answer: %w", err)
	}
	l.signal(signal{Kind: answer, Attempt: s.Attempt, Text: sdp})
	return nil
}

// prepare returns the connection with that id, new if need be, set for an attempt.
func (l *Link) prepare(id, attempt uint32) (c *connection, err error) {
	l.described = 0
	c = l.conn.Load()
	if c != nil && c.id == id && c.restartable() {
		err = c.reconfigure()
	} else {
		l.hangUp()
		c = &connection{link: l, id: id}
		err = c.create()
		l.backoff.connections++
	}
	if err != nil {
		c.spoiled.Store(true)
		return nil, fmt.Errorf("rtc: preparing a connection: %w", err)
	}
	c.attempt.Store(attempt)
	l.conn.Store(c)
	return c, nil
}

// describe sets the other end's description, and then the candidates that waited for it.
func (l *Link) describe(c *connection, s signal) error {
	if err := c.describe(s); err != nil {
		c.spoiled.Store(true)
		return fmt.Errorf("%w: %w", ErrSignal, err)
	}
	c.paired = true
	l.described, l.added = s.Attempt, 0
	for _, early := range l.early {
		if early.Attempt == s.Attempt {
			l.trouble(l.add(c, early))
		}
	}
	l.early = nil
	return nil
}

func (l *Link) add(c *connection, s signal) error {
	l.added++
	if l.added > maxCandidates {
		return fmt.Errorf("%w: over %d candidates", ErrSignal, maxCandidates)
	}
	if err := c.add(s.Text); err != nil {
		return fmt.Errorf("%w: %w", ErrSignal, err)
	}
	return nil
}

func (l *Link) hangUp() {
	c := l.conn.Swap(nil)
	if c != nil {
		c.close()
		notify(l.changed)
	}
}

func (l *Link) signal(s signal) { l.cfg.Signal(s.encode()) }

func (l *Link) trouble(err error) {
	if err != nil && l.cfg.Trouble != nil {
		l.cfg.Trouble(err)
	}
}

// number returns an id that is never zero. It is random, so that an end that
// starts afresh does not repeat an earlier one.
func number() uint32 { return 1 + rand.Uint32N(math.MaxUint32) }

func notify(flag chan struct{}) {
	select {
	case flag <- struct{}{}:
	default:
	}
}
