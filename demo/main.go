//go:build !js

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/instep-netcode/instep/demo/internal/web"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/signaling"
)

const usage = `Air hockey on Instep.

  demo [flags]                 play: in the browser, or in a window if built with -tags desktop
  demo bots [flags]            play headless bots over real WebRTC
  demo host [flags]            hold a room open as its dedicated host
  demo replay [flags] FILE     play or check a recording
  demo web [flags] FOLDER      write the browser game, for a static host
`

// command is one run of the program. Results go to out, and commentary to log.
type command struct {
	out io.Writer
	log *log.Logger
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal does not wait for goodbyes
	err := command{os.Stdout, log.New(os.Stderr, "", 0)}.run(ctx, os.Args[1:])
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func (c command) run(ctx context.Context, args []string) error {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return c.play(ctx, args)
	}
	switch strings.ToLower(args[0]) {
	case "bots":
		return c.bots(ctx, args[1:])
	case "host":
		return c.host(ctx, args[1:])
	case "replay":
		return c.replay(ctx, args[1:])
	case "web":
		return c.export(args[1:])
	case "help":
		return c.play(ctx, []string{"-h"})
	}
	return fmt.Errorf("there is no command %q\n\n%s", args[0], usage)
}

// parse reads flags on either side of one operand, which is required if it is named.
func (c command) parse(flags *flag.FlagSet, args []string, operand string) (string, error) {
	flags.SetOutput(io.Discard)
	var operands []string
	for {
		if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
			fmt.Fprintf(c.out, "%s\nFlags of %s:\n", usage, flags.Name())
			flags.SetOutput(c.out)
			flags.PrintDefaults()
			return "", err
		} else if err != nil {
			return "", fmt.Errorf("%w; see %s -h", err, flags.Name())
		}
		if flags.NArg() == 0 {
			break
		}
		operands, args = append(operands, flags.Arg(0)), flags.Args()[1:]
	}
	switch {
	case operand == "" && len(operands) > 0:
		return "", fmt.Errorf("%s takes only flags, not %q; see %[1]s -h", flags.Name(), operands[0])
	case operand != "" && len(operands) != 1:
		return "", fmt.Errorf("%s takes one %s", flags.Name(), operand)
	}
	return strings.Join(operands, ""), nil
}

// matchFlags are those that people's and bots' matches share.
type matchFlags struct {
	room, password, link string
	conditions           netsim.Conditions
	recordings           *recordings // nil unless asked for
}

func (m *matchFlags) register(flags *flag.FlagSet, log *log.Logger) {
	flags.StringVar(&m.room, "room", "", "join the room at this `URL` or invitation link; with ?create, make it if need be")
	flags.Func("link", "simulate a bad `network`: "+strings.Join(netsim.Names(), ", ")+", base=40ms,jitter=10ms,loss=0.03, or a link file", func(spec string) (err error) {
		m.link = spec
		m.conditions, err = netsim.Parse(spec)
		return err
	})
	flags.Func("record", "record the match to this `file`, or beside it if it exists", func(path string) (err error) {
		m.recordings, err = newRecordings(path, log)
		return err
	})
}

func (c command) export(args []string) error {
	flags := flag.NewFlagSet("demo web", flag.ContinueOnError)
	server := flags.String("server", "", "the `URL` of the signaling server for online play, such as wss://signal.example.com/")
	folder, err := c.parse(flags, args, "FOLDER")
	if err != nil {
		return err
	}
	*server = strings.TrimSpace(*server)
	if *server == "" {
		c.log.Print("No server is set, so the page will play only offline. For online play, run instep-signal, " +
			"and give its URL with -server or in the signaling-server tag of index.html.")
	} else if _, err := signaling.RoomURL(*server, "K7QXM4T"); err != nil {
		return fmt.Errorf("-server: %w", err)
	}
	site, err := c.loadSite(web.Options{Server: *server})
	if err != nil {
		return err
	}
	return site.Export(folder)
}

func (c command) loadSite(options web.Options) (web.Site, error) {
	if !web.Prebuilt() {
		c.log.Print("Building the browser game. The first time can take a minute or two.")
	}
	options.Log = c.log.Writer()
	return web.Load(options)
}
