// Package netcode makes a deterministic game a peer-to-peer one. It is what a
// game imports: it joins the engine in package lockstep to real time and to a
// network, native and in the browser.
//
// The game writes one method, Step, on its state. [Join] enters a room and
// returns a [Match]; the game then calls [Match.Update] with its input on every
// tick, and draws what [Match.View] returns. [Offline] plays the same game with
// no server, and [Over] plays it on a [Transport] of your own. Package lan holds
// the room in a player's own process.
package netcode

import (
	"cmp"
	"context"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/signaling"
)

// Join enters a room on a signaling server, and plays there over WebRTC, or
// through the server while no better path exists. The URL says which room:
//
//	wss://example.com/                a new one, whose code is then in the Status
//	wss://example.com/K7QXM4T         that one, made again if there is a match to resume
//	wss://example.com/K7QXM4T?create  that one, made if need be
//
// Join returns at once, and the match owns state from then on. Its errors are
// those of the state and the options. Others, such as [signaling.ErrNoRoom] or
// [lockstep.ErrMismatch], come from Update. The match lasts until Close is
// called or ctx ends.
func Join[S, I any, G lockstep.Game[S, I]](ctx context.Context, url string, state G, opts Options) (*Match[S, I], error) {
	panel, url, opts := findPanel(url, opts)
	opts, err := opts.online(url)
	if err != nil {
		return nil, err
	}
	before := recall(opts.Game, url)
	stored := recallMatch(opts.Game, before.Secret)
	opts.Secret = cmp.Or(opts.Secret, before.Secret)
	if opts.Secret != before.Secret {
		before, stored = place{URL: url, Secret: opts.Secret}, nil
	}
	m, err := start[S, I](ctx, newMesh(before, opts), state, opts, stored)
	if err != nil {
		return nil, err
	}
	m.panel = panel
	panel.follow(m, m.terminated)
	forget := rememberMatch(opts.Game, opts.Secret, m.saveForPage)
	go func() {
		defer forget()
		m.tendRoom()
	}()
	return m, nil
}

// Over plays on a transport of the caller's, as [Join] does in a room. The
// options for rooms do not apply.
func Over[S, I any, G lockstep.Game[S, I]](ctx context.Context, transport Transport, state G, opts Options) (*Match[S, I], error) {
	return start[S, I](ctx, transport, state, opts.withDefaults(1), nil)
}

// Offline plays with no network: one player, or several at one machine. The
// match starts in the first Update, or a few later if it has over 16 seats, and
// pauses while Update is not called.
func Offline[S, I any, G lockstep.Game[S, I]](state G, opts Options) (*Match[S, I], error) {
	opts, err := opts.offline()
	if err != nil {
		return nil, err
	}
	m, err := start[S, I](context.Background(), nowhere{}, state, opts, nil)
	if err == nil {
		m.inbox.Enter(1, true)
	}
	return m, err
}

// List returns up to 100 public rooms of opts.Game on a server, those with a
// free seat first. [signaling.RoomURL] gives the URL to join one by.
func List(ctx context.Context, serverURL string, opts Options) ([]signaling.Listing, error) {
	return signaling.List(ctx, serverURL, signaling.Options{Game: opts.Game, Credential: opts.Credential, DialContext: opts.DialContext})
}
