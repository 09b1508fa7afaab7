// Package web builds a game for the browser, with exact floats, as a site of three files.
// It is the builder behind "instep web" and "instep dev", for programs that serve their
// own game. See docs/tools.md.
package web

import (
	"bytes"
	"crypto/sha256"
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
	pageFile    = "index.html"
	runtimeFile = "wasm_exec.js"
	gameFile    = "game.wasm.gzip" // Hosts unpack or relabel files that end in .gz.
)

// A Site is a browser game's files, by name.
type Site map[string][]byte

// Export writes the site into a folder, for any static host. It replaces files of the
// same names, and leaves the others.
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
	case name != "/" && r.URL.Path != "/"+name: // The page would take /CODE/ for a folder.
		http.Redirect(w, r, "/"+url.PathEscape(name), http.StatusFound)
		return
	default:
		name = pageFile
	}
	if name == gameFile {
		w.Header().Set("Content-Type", "application/octet-stream")
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(s[name])))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(s[name]))
}
