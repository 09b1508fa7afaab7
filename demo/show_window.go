//go:build desktop && !js

package main

import (
	"context"

	"github.com/instep-netcode/instep/demo/internal/screen"
	"github.com/instep-netcode/instep/demo/internal/sound"
)

// show plays in a window, until it is closed.
func (c command) show(ctx context.Context, v visit) error {
	options := screen.Options{Server: v.server, Link: v.link, Replay: v.replay, Visit: screen.Visit{Name: v.name, Room: v.room, Watch: v.watch}}
	options.Muted = sound.WasMuted()
	options.Remember = func(now screen.Visit) {
		if err := sound.RememberMuted(now.Muted); err != nil {
			c.log.Printf("The choice of sound will be forgotten: %v", err)
		}
	}
	if v.recordings != nil {
		options.Record = v.recordings.next
	}
	if options.Server == "" {
		server, err := c.serve(v.listen)
		if err != nil {
			return err
		}
		defer server.close()
		options.Server = server.url
	}
	app, err := screen.New(ctx, options)
	if err != nil {
		return err
	}
	return app.Run()
}
