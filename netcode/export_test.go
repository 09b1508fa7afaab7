package netcode

import (
	"context"

	"github.com/instep-netcode/instep/lockstep"
)

// These let tests outside a browser do what a page does.

func (m *Match[S, I]) SaveForPage() []byte { return m.saveForPage() }

func JoinWithStored[S, I any, G lockstep.Game[S, I]](ctx context.Context, url, code string, state G, opts Options, stored []byte) (*Match[S, I], error) {
	opts = opts.withDefaults(1)
	return start[S, I](ctx, newMesh(place{URL: url, Code: code}, opts), state, opts, stored)
}
