//go:build !js

package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// recordings gives each match of a run its own file: the one asked for, then
// game-2.replay, game-3.replay and so on. A match that never starts gets none.
type recordings struct {
	path  string
	begun atomic.Bool
}

// newRecordings finds out now whether path can be written, and leaves it as it is.
func newRecordings(path string) (*recordings, error) {
	_, missing := os.Lstat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	if err = file.Close(); missing != nil {
		err = os.Remove(path)
	}
	return &recordings{path: path}, err
}

func (r *recordings) next() io.WriteCloser { return &recording{series: r} }

// create overwrites only the file that was named.
func (r *recordings) create() (*os.File, error) {
	if !r.begun.Swap(true) {
		return os.Create(r.path)
	}
	extension := filepath.Ext(r.path)
	for n := 2; ; n++ {
		path := fmt.Sprintf("%s-%d%s", strings.TrimSuffix(r.path, extension), n, extension)
		if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644); !errors.Is(err, fs.ErrExist) {
			return file, err
		}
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
