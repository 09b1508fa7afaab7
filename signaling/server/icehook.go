//go:build !js

package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// hookWait is how long a join waits for the hook. A later answer follows in a new pass.
	hookWait = 2 * time.Second
	// hookTimeout ends the context of a call.
	hookTimeout = 10 * time.Second
	// A failed call is made again after a pause that doubles from this, up to passRenewal.
	firstHookPause = 2 * time.Second
	// maxHookCalls bounds the goroutines that a hook can hold if it ignores its context.
	maxHookCalls = 1024
	// maxHookURLs is the most that a browser takes, with room for the server's own.
	maxHookURLs = 24
)

var errHookBusy = errors.New("too many earlier calls have not returned")

// iceHook calls Config.ICE, and keeps its faults from the rest of the server.
type iceHook struct {
	stopped  context.Context
	call     func(context.Context, Applicant) ([]ICEServer, error)
	log      *slog.Logger
	calls    chan struct{} // holds one value for each call in progress
	warnings rate.Sometimes
}

func newICEHook(stopped context.Context, call func(context.Context, Applicant) ([]ICEServer, error), log *slog.Logger) *iceHook {
	return &iceHook{
		stopped: stopped, call: call, log: log,
		calls: make(chan struct{}, maxHookCalls), warnings: rate.Sometimes{Interval: 10 * time.Second},
	}
}

// start makes the first call for a client, and waits a short while for it. It
// returns nil if there is no hook.
func (h *iceHook) start(a Applicant) *hostedICE {
	if h.call == nil {
		return nil
	}
	hosted := &hostedICE{hook: h, applicant: a, pause: firstHookPause, asking: true}
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		hosted.refresh()
	}()
	select {
	case <-answered:
	case <-time.After(hookWait):
	}
	return hosted
}

// ask returns within hookTimeout, whatever the hook does.
func (h *iceHook) ask(a Applicant) ([]ICEServer, error) {
	select {
	case h.calls <- struct{}{}:
	default:
		return nil, errHookBusy
	}
	ctx, cancel := context.WithTimeout(h.stopped, hookTimeout)
	defer cancel()
	var servers []ICEServer
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("it panicked: %v", cause)
			}
			<-h.calls
			done <- err
		}()
		servers, err = h.call(ctx, a)
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, err
		}
		return servers, checkHosted(servers)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// checkHosted is strict because one bad server stops a client from making any link.
func checkHosted(servers []ICEServer) error {
	count := 0
	for _, server := range servers {
		if len(server.URLs) == 0 {
			return errors.New("a server has no URL")
		}
		relays, err := checkICEURLs(server.URLs)
		if err != nil {
			return err
		}
		if relays && (server.Username == "" || server.Credential == "") {
			return errors.New("a TURN server lacks its user name or its credential")
		}
		count += len(server.URLs)
	}
	if count > maxHookURLs {
		return fmt.Errorf("%d URLs are over the limit of %d", count, maxHookURLs)
	}
	return nil
}

// hostedICE keeps one member's servers from the hook fresh. A nil one has none.
type hostedICE struct {
	hook      *iceHook
	applicant Applicant

	mu      sync.Mutex
	servers []ICEServer // the last good answer
	unsent  bool
	asking  bool
	next    time.Time
	pause   time.Duration
}

func (h *hostedICE) refresh() {
	servers, err := h.hook.ask(h.applicant)
	if err != nil && h.hook.stopped.Err() == nil {
		h.hook.warnings.Do(func() { h.hook.log.Warn("the ICE hook failed, and will be asked again", "error", err) })
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.asking = false
	if err != nil {
		h.next = time.Now().Add(h.pause)
		h.pause = min(2*h.pause, passRenewal)
		return
	}
	h.servers, h.unsent = slices.Clone(servers), true
	h.next, h.pause = time.Now().Add(passRenewal), firstHookPause
}

// poll calls the hook again when that is due, without waiting for it. It
// reports whether there is an answer that the member has not been sent.
func (h *hostedICE) poll(now time.Time) bool {
	if h == nil {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.asking && !now.Before(h.next) {
		h.asking = true
		go h.refresh()
	}
	return h.unsent
}

// take returns the servers for a pass.
func (h *hostedICE) take() []ICEServer {
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unsent = false
	return h.servers
}
