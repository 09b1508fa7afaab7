// Package web is the browser game as files: it builds them, serves them and exports them.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

const (
	page   = "index.html"
	loader = "wasm_exec.js"
	game   = "game.wasm.gzip" // hosts unpack or relabel files that end in .gz
)

// static holds the page. A release build overlays the other two files into it.
//
//go:embed static
var static embed.FS

// Site is the browser game's files, by name.
type Site map[string][]byte

// Prebuilt reports whether Load has nothing to compile.
func Prebuilt() bool {
	files, _ := static.ReadDir("static")
	return len(files) > 1
}

// Load returns the site. Unless it is Prebuilt, the Go toolchain compiles the
// game, which is then packed at that level of package gzip.
func Load(level int) (Site, error) {
	site := Site{}
	for _, name := range []string{page, loader, game} {
		site[name], _ = static.ReadFile("static/" + name)
	}
	if Prebuilt() {
		return site, nil
	}
	return site, site.build(level)
}

// Export writes the site into a folder, for any static host.
func (s Site) Export(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, data := range s {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// ServeHTTP serves the files, and the page for an invitation link such as /K7QXM4T.
func (s Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := path.Base(r.URL.Path)
	switch {
	case s[name] != nil:
	case strings.Contains(name, "."):
		http.NotFound(w, r)
		return
	case name != "/" && r.URL.Path != "/"+name: // the page would take /CODE/ for a folder
		http.Redirect(w, r, "/"+url.PathEscape(name), http.StatusFound)
		return
	default:
		name = page
	}
	if name == game {
		w.Header().Set("Content-Type", "application/octet-stream")
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(s[name])))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(s[name]))
}
