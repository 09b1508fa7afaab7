//go:build !js

package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// recordings gives each match a new file: the one asked for if there is none, or
// else game-2.replay, game-3.replay and so on. A match that never starts gets none.
type recordings struct {
	path   string
	log    *log.Logger
	reused atomic.Bool // whether a match has had the file that was named
}

// newRecordings finds out now whether path can be written, and leaves it as it is.
func newRecordings(path string, log *log.Logger) (*recordings, error) {
	_, missing := os.Lstat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	if err = file.Close(); missing != nil {
		err = os.Remove(path)
	}
	return &recordings{path: path, log: log}, err
}

func (r *recordings) next() io.WriteCloser { return &recording{series: r} }

// create overwrites nothing. A file that exists is used only if it is empty, as a pipe or a temporary file is.
func (r *recordings) create() (*os.File, error) {
	if info, err := os.Stat(r.path); err == nil && info.Size() == 0 && !r.reused.Swap(true) {
		return os.OpenFile(r.path, os.O_WRONLY, 0)
	}
	path, extension := r.path, filepath.Ext(r.path)
	for n := 2; ; n++ {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			path = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(r.path, extension), n, extension)
			continue
		}
		if err == nil && path != r.path {
			r.log.Printf("%s exists, so this match is recorded in %s.", r.path, path)
		}
		r.reused.Store(true)
		return file, err
	}
}

type recording struct {
	series *recordings
	file   *os.File
}

func (r *recording) Write(data []byte) (n int, err error) {
	if r.file == nil {
		if r.file, err = r.series.create(); err != nil {
			return 0, err
		}
	}
	return r.file.Write(data)
}

func (r *recording) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}
