// Package web provides the browser game's files: those in a release, or else a fresh build.
package web

import (
	"context"
	"embed"
	"html/template"
	"io"
	"os"

	"github.com/instep-netcode/instep/netcode/web"
)

// static holds the page's own styles. A release build overlays the whole site into it.
//
//go:embed static
var static embed.FS

//go:embed static/head.html
var head string

// Site is the browser game's files, by name.
type Site = web.Site

// Options are those of a fresh build. See web.Game.
type Options struct {
	Quick bool
	Log   io.Writer
}

// Prebuilt reports whether Load has nothing to compile.
func Prebuilt() bool { return len(released()) > 0 }

func released() Site {
	site := Site{}
	files, _ := static.ReadDir("static") // Embedded files cannot fail to be read.
	for _, file := range files {
		if file.Name() != "head.html" {
			site[file.Name()], _ = static.ReadFile("static/" + file.Name())
		}
	}
	return site
}

// Load returns the site. Unless it is Prebuilt, the Go toolchain compiles the game.
func Load(options Options) (Site, error) {
	if site := released(); len(site) > 0 {
		return site, nil
	}
	work, err := os.MkdirTemp("", "instep-demo-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	source, err := findSource(work)
	if err != nil {
		return nil, err
	}
	return web.Build(context.Background(), web.Game{
		Page:    web.Page{Title: "Air Hockey", Head: template.HTML(head)},
		Dir:     source,
		Package: command,
		Quick:   options.Quick,
		Work:    work,
		Log:     options.Log,
	})
}
