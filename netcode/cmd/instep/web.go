//go:build !js

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/instep-netcode/instep/netcode/web"
	"github.com/instep-netcode/instep/signaling"
)

// runWeb writes a game as a static site.
func runWeb(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	line := newCommandLine("web", "[flags] GAME FOLDER [-- ARGS]")
	server := line.String("server", "", "the signaling server's `URL`, for {room} (default: the page's own host)")
	title := line.String("title", "", "the page's `title` (default: the name of the game's folder)")
	tags := line.String("tags", "", "build `tags` for the game, separated by commas")
	if err := line.parse(args, 2, 2, stdout); err != nil {
		return err
	}
	game, err := findGame(line.operands[0])
	if err != nil {
		return err
	}
	game.Args, game.Tags, game.Log = line.gameArgs, *tags, stderr
	game.Title = cmp.Or(*title, game.Title)
	usesRoom := slices.ContainsFunc(game.Args, func(arg string) bool { return strings.Contains(arg, "{room}") })
	switch {
	case *server != "" && !usesRoom:
		return line.mistake("-server reaches the game only as {room}, so end the command with arguments such as: -- -room {room}")
	case *server != "":
		game.Server, err = serverURL(*server)
		if err != nil {
			return fmt.Errorf("-server: %w", err)
		}
	case usesRoom:
		fmt.Fprintln(stderr, "instep: the page will look for a signaling server on its own host; name another with -server")
	}

	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Fprintln(stderr, "instep: building the game; the first time can take a minute or two")
	site, err := web.Build(ctx, game)
	if err != nil {
		return err
	}
	folder := line.operands[1]
	if err := site.Export(folder); err != nil {
		return err
	}
	fmt.Fprintf(stdout, "Wrote the site to %s. Any static host can serve that folder.\n", folder)
	return nil
}

// serverURL checks a server's URL, and returns it in the form to which the page adds a room's code.
func serverURL(typed string) (string, error) {
	const code = "K7QXM4T"
	room, err := signaling.RoomURL(typed, code)
	return strings.Replace(room, code, "", 1), err
}

// findGame takes a folder, a Go file or an import path. It builds a folder or a file from
// within its own folder, so that it may belong to another module than the current one.
func findGame(name string) (web.Game, error) {
	path, err := filepath.Abs(name)
	if err != nil {
		return web.Game{}, err
	}
	page := web.Page{Title: filepath.Base(path)}
	info, err := os.Stat(path)
	isPath := strings.HasPrefix(name, ".") || filepath.IsAbs(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && isPath:
		return web.Game{}, fmt.Errorf("there is no folder %s; name the one that holds the game's main package", name)
	case errors.Is(err, fs.ErrNotExist):
		return web.Game{Page: page, Package: name}, nil
	case err != nil:
		return web.Game{}, err
	case info.IsDir():
		return web.Game{Page: page, Dir: path}, nil
	}
	dir := filepath.Dir(path)
	return web.Game{Page: web.Page{Title: filepath.Base(dir)}, Dir: dir, Package: filepath.Base(path)}, nil
}
