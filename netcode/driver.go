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
	longestTick  = 100 * time.Millisecond
	untimedSteps = 8
)

var errTransportEnded = errors.New("netcode: the transport's Run returned while the match still needed it; it must run until its context ends")

func start[S, I any, G lockstep.Game[S, I]](ctx context.Context, transport Transport, state G, opts Options) (*Match[S, I], error) {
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
	var err error
	m.engine, err = lockstep.New[S, I](state, opts.engine(recorder))
	if err != nil {
		return nil, err
	}
	// No step has been timed yet, and the first may be heavy.
	m.engine.SetStepBudget(cmp.Or(opts.StepBudget, untimedSteps))
	m.frame = time.Second / time.Duration(opts.FrameRate)
	if room, ok := transport.(*mesh); ok {
		room.witness = m.inbox.witness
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
	leaving, failing, last := ctx.Done(), ended, m.inbox.now()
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
		m.engine.Identify(self, create)
		m.entered = true
	}
	m.batch = m.inbox.swap(m.batch)
	for _, a := range m.batch.arrivals {
		switch a.kind {
		case received:
			m.engine.Receive(a.peer, m.batch.data[a.start:a.end], a.at)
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
