//go:build !js

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// longestDownload lets a game of 20 MB cross a link of 300 kbit/s. Other replies get only seconds.
const longestDownload = 10 * time.Minute

// setSite serves a folder. It must have a page, so that a slip such as "-site ." publishes no keys.
func (o *options) setSite(folder string) error {
	if _, err := os.Stat(filepath.Join(folder, "index.html")); err != nil {
		return fmt.Errorf(`%w; give the folder that "instep web" wrote`, err)
	}
	files := http.FileServer(http.Dir(folder))
	o.config.Page = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// This fails only on a connection that has closed.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(longestDownload))
		// Players must have the same build, so browsers ask each time whether there is a newer one.
		w.Header().Set("Cache-Control", "no-cache")
		files.ServeHTTP(w, r)
	})
	return nil
}
