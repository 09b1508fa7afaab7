//go:build !js

package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/instep-netcode/instep/demo/hockey"
)

// visit is what the person asked to see, in a window or in the browser.
type visit struct {
	matchFlags
	listen, server, name string
	open, watch          bool
	replay               []byte
}

func (v *visit) registerDisplay(flags *flag.FlagSet) {
	flags.StringVar(&v.listen, "listen", loopback, "serve the page and the rooms at this `address`; :8080 serves a LAN")
	flags.BoolVar(&v.open, "open", true, "open the page in the browser; false only prints its URL")
}

func (c command) play(ctx context.Context, args []string) error {
	var v visit
	flags := flag.NewFlagSet("demo", flag.ContinueOnError)
	v.register(flags, c.log)
	v.registerDisplay(flags)
	flags.StringVar(&v.server, "server", "", "use the signaling server at this `URL`, not the embedded one")
	flags.StringVar(&v.name, "name", "", "your name")
	flags.BoolVar(&v.watch, "watch", false, "enter -room as a spectator")
	if _, err := c.parse(flags, args, ""); err != nil {
		return err
	}
	return c.show(ctx, v)
}

func (c command) replay(ctx context.Context, args []string) error {
	var v visit
	flags := flag.NewFlagSet("demo replay", flag.ContinueOnError)
	v.registerDisplay(flags)
	verify := flags.Bool("verify", false, "play it headless, against its checksums")
	path, err := c.parse(flags, args, "FILE")
	if err != nil {
		return err
	}
	if v.replay, err = os.ReadFile(path); err != nil {
		return err
	}
	replay, err := hockey.OpenReplay(v.replay)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if !*verify {
		return c.show(ctx, v)
	}
	if err := replay.Verify(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	_, world, _ := replay.View()
	length := (time.Duration(replay.Frames()) * time.Second / 60).Round(time.Second)
	fmt.Fprintf(c.out, "%s: ok, %d frames (%v), score %d-%d\n", path, replay.Frames(), length, world.Score[0], world.Score[1])
	if replay.Truncated() {
		fmt.Fprintf(c.out, "%s: the file was cut off, and is verified up to the cut\n", path)
	}
	return nil
}
