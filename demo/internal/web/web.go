// Package web provides the browser game's files: those in a release, or else a fresh build.
package web

import (
	"bytes"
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

// OwnServer stands for the server from which the page comes.
const OwnServer = "/"

// Options say how to make the site. Quick and Log are those of a fresh build: see web.Game.
type Options struct {
	Quick bool
	Log   io.Writer
	// Server is the signaling server that the page is to use. OwnServer is the one that serves it.
	Server string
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
func Load(options Options) (site Site, err error) {
	site = released()
	if len(site) == 0 {
		site, err = build(options)
	}
	if err != nil {
		return nil, err
	}
	const page, tag = "index.html", `name="signaling-server" content="`
	site[page] = bytes.Replace(site[page], []byte(tag), []byte(tag+template.HTMLEscapeString(options.Server)), 1)
	return site, nil
}

func build(options Options) (Site, error) {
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
