//go:build !js

package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/pkg/browser"

	"github.com/instep-netcode/instep/netcode/cmd/instep/internal/dev"
	"github.com/instep-netcode/instep/netcode/web"
)

// maxPlayers is the number of WebGL contexts that a browser gives one page.
const maxPlayers = 16

// runDev serves a game's players side by side, until it is interrupted.
func runDev(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	line := newCommandLine("dev", "[flags] [GAME] [-- ARGS]")
	players := line.Int("players", 2, "the `number` of players that the page starts with")
	port := line.Int("port", 0, "the `port` to listen on (default: any free one)")
	open := line.Bool("open", true, "open the page in a browser")
	tags := line.String("tags", "", "build `tags` for the game, separated by commas")
	if err := line.parse(args, 0, 1, stdout); err != nil {
		return err
	}
	if *players < 1 || *players > maxPlayers {
		return line.mistake(fmt.Sprintf("-players must be from 1 to %d", maxPlayers))
	}
	game, err := findGame(append(line.operands, ".")[0])
	if err != nil {
		return err
	}
	game.Args, game.Quick, game.Log = line.gameArgs, true, stderr
	game.Tags = strings.Join(append(strings.Fields(strings.ReplaceAll(*tags, ",", " ")), dev.Tag), ",")

	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	game.Work, err = os.MkdirTemp("", "instep-dev-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(game.Work)
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(*port)))
	if err != nil {
		return fmt.Errorf("%w; give -port a free port, or leave it out", err)
	}
	defer listener.Close()
	server, err := dev.New(dev.Config{Title: game.Title, Players: *players, Build: func() (web.Site, error) {
		return buildAndLog(ctx, game)
	}})
	if err != nil {
		return err
	}
	defer server.Close()

	address := "http://" + listener.Addr().String() + "/"
	fmt.Fprintln(stdout, address)
	fmt.Fprintln(stderr, "instep: the game is at that address. Reload the page to rebuild it. Ctrl+C stops.")
	if *open {
		go openBrowser(address, stderr) // Some openers wait for the browser to close.
	}
	// The first build is the slow one, so it starts before the page asks. It logs its own error.
	go func() { _ = server.Build() }()

	httpServer := &http.Server{Handler: server, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { httpServer.Close() })
	err = httpServer.Serve(listener)
	if ctx.Err() != nil {
		return nil
	}
	stop() // This ends any build, for which closing the server waits.
	return err
}

func buildAndLog(ctx context.Context, game web.Game) (web.Site, error) {
	began := time.Now()
	site, err := web.Build(ctx, game)
	switch {
	case ctx.Err() != nil:
	case err != nil:
		fmt.Fprintln(game.Log, "instep:", err)
	default:
		fmt.Fprintf(game.Log, "instep: built in %.1f s\n", time.Since(began).Seconds())
	}
	return site, err
}

func openBrowser(address string, log io.Writer) {
	browser.Stdout, browser.Stderr = nil, nil
	if browser.OpenURL(address) != nil {
		fmt.Fprintln(log, "instep: no browser opened by itself, so open the address in one.")
	}
}
