//go:build !js

// Package natscluster lets any number of signaling servers share their rooms
// through NATS.
//
// It uses plain NATS messages and no JetStream, whose writes stop for seconds
// when its leader is lost. Nothing is stored: a name belongs to the live
// instance that says it has it, and clients can rebuild whatever a lost
// instance held. Whoever can use the subjects "instep.signal.>" is trusted.
package natscluster

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/instep-netcode/instep/signaling/server"
)

const (
	tick = 250 * time.Millisecond
	// Silence is counted in ticks, so an instance that was itself paused
	// does not take the others for dead.
	deadAfterTicks = 10
	// warmTicks, after each connection to NATS, are for meeting the others.
	warmTicks = 2
	// Clients take up to 8 s to give up on an instance that falls silent. The
	// others notice after 2.5, which leaves as long again for clients to resume.
	// They take only a moment to leave one that says it is stopping.
	settleAfterDeath = 8 * time.Second
	settleAfterLeave = 2 * time.Second
	maxSecrets       = 16
)

var (
	errCutOff  = errors.New("not connected to NATS")
	errRefused = errors.New("not connected to NATS, which refuses this instance's credentials; still trying")
	errClosed  = errors.New("this instance has left the cluster")
)

// Cluster is one instance's membership. Give it to one server, as Config.Cluster.
type Cluster struct {
	self    server.Instance
	conn    *nats.Conn
	log     *slog.Logger
	handler server.ClusterHandler
	closed  chan struct{}
	ticking sync.WaitGroup
	refused atomic.Bool // NATS has refused the credentials since the last connection

	mu        sync.Mutex
	left      bool
	warmth    int // ticks since connecting
	peers     map[server.Instance]*peer
	settledAt time.Time
	// secrets are all that have been heard. The first is the oldest instance's,
	// so it outlives any one instance.
	secrets    []string
	secretBorn int64
	held       map[string]int64 // since when, in Unix nanoseconds
	claims     map[string]*inquiry
	inquiries  map[uint64]*inquiry
	lastAsked  uint64
}

var _ server.Cluster = (*Cluster)(nil)

// Connect connects to NATS. The URL may list several servers, with commas. The
// logger may be nil. Options, such as credentials, are passed to nats.Connect.
func Connect(natsURL string, logger *slog.Logger, options ...nats.Option) (*Cluster, error) {
	if logger == nil {
		logger = slog.New(slog.DiscardHandler)
	}
	var id [8]byte
	_, _ = rand.Read(id[:]) // never fails
	c := &Cluster{
		self: server.Instance(binary.BigEndian.Uint64(id[:]) | 1), log: logger, closed: make(chan struct{}),
		secrets: []string{rand.Text()}, secretBorn: time.Now().UnixNano(),
		peers: map[server.Instance]*peer{}, held: map[string]int64{},
		claims: map[string]*inquiry{}, inquiries: map[uint64]*inquiry{},
	}
	var err error
	c.conn, err = nats.Connect(natsURL, append([]nats.Option{
		nats.Name("instep-signal"), nats.NoEcho(),
		nats.MaxReconnects(-1), nats.ReconnectWait(tick), nats.Timeout(time.Second),
		nats.PingInterval(2 * tick), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(time.Second),
		nats.IgnoreAuthErrorAbort(), // or two refusals of the credentials would end the connection for good
		nats.ReconnectBufSize(-1),   // a message kept through an outage would only mislead
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				logger.Warn("lost the connection to NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) {
			c.refused.Store(false)
			logger.Info("reconnected to NATS", "server", conn.ConnectedAddr())
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			// The refusal comes again with each attempt, and is logged only once.
			if refusesCredentials(err) && c.refused.Swap(true) {
				return
			}
			logger.Warn("NATS reported an error", "error", err)
		}),
	}, options...)...)
	if _, badURL := errors.AsType[*url.Error](err); badURL {
		err = errors.New("its URL should look like nats://host:4222") // the error would quote any password
	}
	if err != nil {
		return nil, fmt.Errorf("cannot connect to NATS: %w", err)
	}
	return c, nil
}

func refusesCredentials(err error) bool {
	refusals := []error{nats.ErrAuthorization, nats.ErrAuthExpired, nats.ErrAuthRevoked, nats.ErrAccountAuthExpired}
	return slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

// Self implements [server.Cluster].
func (c *Cluster) Self() server.Instance { return c.self }

// Start implements [server.Cluster]. It takes half a second to meet the others.
func (c *Cluster) Start(handler server.ClusterHandler) error {
	c.handler = handler
	_, err := c.conn.Subscribe(subjectOf(c.self), c.receive)
	if err == nil {
		_, err = c.conn.Subscribe(helloSubject, c.greeted)
	}
	if err == nil {
		err = errors.Join(c.conn.Flush(), c.conn.LastError())
	}
	if err != nil {
		return fmt.Errorf("cannot subscribe to %s> on NATS; check its permissions: %w", subjectPrefix, err)
	}
	ticker := time.NewTicker(tick)
	for range warmTicks {
		c.beat()
		<-ticker.C
	}
	c.beat()
	c.ticking.Go(func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				c.beat()
			case <-c.closed:
				return
			}
		}
	})
	return nil
}

// Settled implements [server.Cluster].
func (c *Cluster) Settled() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().After(c.settledAt)
}

// Secrets implements [server.Cluster].
func (c *Cluster) Secrets() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.secrets // replaced, never changed
}

func (c *Cluster) learnSecret(secret string, born int64) {
	switch {
	case secret == "":
	case born < c.secretBorn:
		c.secrets, c.secretBorn = slices.Concat([]string{secret}, c.secrets), born
	case !slices.Contains(c.secrets, secret):
		c.secrets = slices.Concat(c.secrets[:1], []string{secret}, c.secrets[1:])
	}
	c.secrets = c.secrets[:min(len(c.secrets), maxSecrets)]
}

// Err implements [server.Cluster].
func (c *Cluster) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.left:
		return errClosed
	case c.conn.IsConnected():
		return nil
	case c.refused.Load():
		return errRefused
	}
	return errCutOff
}

// Close implements [server.Cluster].
func (c *Cluster) Close() {
	c.mu.Lock()
	if c.left {
		c.mu.Unlock()
		return
	}
	for id := range c.peers {
		c.send(id, kindLeave, nil)
	}
	c.left = true
	clear(c.held)
	clear(c.peers)
	close(c.closed)
	c.mu.Unlock()
	c.ticking.Wait()
	_ = c.conn.FlushTimeout(time.Second) // failing that, the others notice the silence
	c.conn.Close()
}
