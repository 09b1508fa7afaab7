// Package cleanup lets package lan close its server as a match leaves its
// room, with no option for that in netcode's public API.
package cleanup

import "context"

type key struct{}

// With returns a context for netcode.Join that carries f.
func With(ctx context.Context, f func()) context.Context { return context.WithValue(ctx, key{}, f) }

// Run calls the function that ctx carries, if any.
func Run(ctx context.Context) {
	if f, ok := ctx.Value(key{}).(func()); ok {
		f()
	}
}
