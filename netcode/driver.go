package netcode

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/replay"
)

const (
	// idleAfter is how long the game may leave Update uncalled before its players count as absent.
	idleAfter = 500 * time.Millisecond
	// longestRest keeps heartbeats going, however low the frame rate.
	longestRest = 50 * time.Millisecond
	// longestTick keeps a pause of the whole process from passing for one of the game's.
	longestTick = 100 * time.Millisecond
	// An engine with work to do wants a call five times a second. When it asks for
	// fewer, as a dedicated host's does in an empty room, the driver slows down too.
	busyRest     = 200 * time.Millisecond
	emptyRest    = 250 * time.Millisecond
	untimedSteps = 8
)

var errTransportEnded = errors.New("netcode: the transport's Run returned while the match still needed it; it must run until its context ends")

// start starts a match. stored is the saved one that a page has kept, if any.
func start[S, I any, G lockstep.Game[S, I]](ctx context.Context, transport Transport, state G, opts Options, stored []byte) (*Match[S, I], error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	opts.Secret = cmp.Or(opts.Secret, rand.Text())
	m := &Match[S, I]{secret: opts.Secret, inbox: newInbox(), recording: newSpool(opts.Record), terminated: make(chan struct{})}
	var recorder lockstep.Recorder
	if opts.Record != nil {
		file := replay.NewRecorder(m.recording)
		file.SetKeyframeInterval(opts.KeyframeEvery)
		recorder = file
	}
	newEngine := func(saved []byte) (*lockstep.Engine[S, I], error) {
		config := opts.engine(recorder)
		config.Resume = saved
		engine, err := lockstep.New[S, I](state, config)
		if err == nil {
			// No step has been timed yet, and the first may be heavy.
			engine.SetStepBudget(cmp.Or(opts.StepBudget, untimedSteps))
		}
		return engine, err
	}
	var err error
	m.engine, err = newEngine(opts.Resume)
	if err != nil {
		return nil, err
	}
	if stored != nil && !opts.Spectate {
		resumed, err := newEngine(stored)
		if err == nil {
			m.engine, m.unstored = resumed, m.engine
		} else {
			opts.Logger.Warn("the match that this page stored cannot be resumed", "err", err)
		}
	}
	m.dedicated = opts.Dedicated
	m.frame = time.Second / time.Duration(opts.FrameRate)
	if room, ok := transport.(*mesh); ok {
		room.witness, room.identify = m.inbox.witness, m.inbox.identify
		// A quick match's room is the server's to make.
		room.resumes = (opts.Resume != nil || m.unstored != nil) && !opts.Quick
		m.mesh = room
	}
	m.in = detour{now: m.inbox.now, dropped: &m.inbox.dropped, deliver: m.inbox.Receive}
	m.out = detour{now: m.inbox.now, dropped: &m.inbox.dropped, deliver: transport.Send}
	m.SetLink(opts.Link)
	ctx, m.stop = context.WithCancel(ctx)
	go m.drive(ctx, transport)
	return m, nil
}

// drive runs the transport, and attends to the engine between the game's calls.
func (m *Match[S, I]) drive(ctx context.Context, transport Transport) {
	defer close(m.terminated)
	defer m.stop()
	period := min(m.frame, longestRest)
	defer keepTimersRunning(period)()

	// The transport outlives ctx, to carry the goodbyes.
	carrying, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan error, 1)
	go func() {
		ended <- cmp.Or(transport.Run(carrying, detouredInbox{m.inbox, &m.in}), errTransportEnded)
		m.out.stop()
		close(ended)
	}()
	defer func() {
		m.out.stop()
		m.in.stop()
		hangUp()
		for range ended {
		}
	}()

	ticker := time.NewTicker(period)
	defer ticker.Stop()
	leaving, failing, last, resting := ctx.Done(), ended, m.inbox.now(), false
	for {
		select {
		case <-ticker.C:
		case <-m.inbox.filled:
		case <-leaving:
			leaving = nil
			m.end(lockstep.ErrLeft)
		case err := <-failing:
			failing = nil
			if !m.outlives(err) {
				m.end(err)
				return
			}
		}
		// Only time in which this goroutine ran counts against the game, so that
		// a machine that has slept, or a page that was busy, is not called idle.
		now := m.inbox.now()
		if !m.attend(min(now-last, longestTick)) {
			return
		}
		last = now
		if m.rests() != resting {
			resting = !resting
			ticker.Reset(restOr(resting, period))
		}
	}
}

func restOr(resting bool, period time.Duration) time.Duration {
	if resting {
		return emptyRest
	}
	return period
}

// rests reports whether this is a dedicated host with nothing due, as in an empty room.
func (m *Match[S, I]) rests() bool {
	if !m.dedicated || !m.mu.TryLock() {
		return false
	}
	defer m.mu.Unlock()
	return m.hasNothingDue()
}

func (m *Match[S, I]) hasNothingDue() bool {
	return m.entered && m.err == nil && m.engine.Deadline()-m.inbox.now() > busyRest
}

// reportRest wakes the steward when a dedicated host's engine has finished its work.
// A call such as SetClosed shows in the status only then, some frames after it has returned.
func (m *Match[S, I]) reportRest() {
	if !m.dedicated {
		return
	}
	wasBusy := m.busy
	m.busy = !m.hasNothingDue()
	if wasBusy && !m.busy {
		m.mesh.stir()
	}
}

// outlives reports whether the match can go on although its transport has ended.
func (m *Match[S, I]) outlives(err error) bool {
	status := m.Status()
	return errors.As(err, new(roomLost)) && status.Round > 0 && !status.Spectating
}

// attend does what cannot wait for the next Update, and reports whether the match goes on.
func (m *Match[S, I]) attend(elapsed time.Duration) bool {
	if !m.mu.TryLock() {
		return true // the game is in a call, and its next Update will see to it
	}
	defer m.mu.Unlock()
	m.unattended += elapsed
	if !m.collect() {
		return m.err == nil
	}
	if m.err == nil && m.unattended >= idleAfter {
		m.engine.Idle(m.inbox.now())
	} else {
		m.engine.Poll(m.inbox.now())
	}
	m.flush()
	m.reportRest()
	m.dropStoredMatch()
	if m.err == nil && m.engine.Phase() == lockstep.Failed {
		m.leave(nil) // which frees the place in the room
	}
	return m.engine.Phase() != lockstep.Closed
}

func (m *Match[S, I]) end(why error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.leave(why)
}

// leave keeps the first reason for which the match has ended.
func (m *Match[S, I]) leave(why error) {
	m.err = cmp.Or(m.err, m.engine.Status().Err, why)
	m.engine.Leave()
}

// collect hands the engine what has arrived, and reports whether the transport has entered.
func (m *Match[S, I]) collect() bool {
	if !m.entered {
		self, create, ok := m.inbox.identity()
		if !ok || m.err != nil {
			return false
		}
		if m.unstored != nil && !create && m.mesh.strayed() {
			m.engine, m.unstored = m.unstored, nil // a stranger's lobby would yield to the stored match
		}
		m.engine.Identify(self, create)
		m.entered = true
	}
	m.batch = m.inbox.swap(m.batch)
	for _, a := range m.batch.arrivals {
		switch a.kind {
		case received:
			m.engine.Receive(a.peer, m.batch.data[a.start:a.end], a.at)
		case identified:
			m.engine.SetIdentity(a.peer, string(m.batch.data[a.start:a.end]))
		case connected:
			m.engine.Connect(a.peer)
		case serverFound, serverLost:
			m.engine.SetServerReachable(a.kind == serverFound)
		case disconnected:
			m.engine.Disconnect(a.peer)
		}
		m.flush()
	}
	return true
}

func (m *Match[S, I]) flush() {
	for _, datagram := range m.engine.Outgoing() {
		m.out.carry(datagram.To, datagram.Data)
	}
}
