package exact

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/robustio"
)

// createOnce has create make a file or folder, unless path exists. The result appears
// whole or not at all, so commands may run side by side, or be interrupted. Create may
// leave temporary files beside the path that it is given.
func createOnce(path string, create func(path string) error) error {
	if exists(path) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(path), "unfinished-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	draft := filepath.Join(work, filepath.Base(path))
	if err := create(draft); err != nil {
		return err
	}
	// On Windows a virus scanner holds new files open for a moment, and a plain rename would fail.
	err = robustio.Rename(draft, path)
	if exists(path) {
		return nil // Another command may have finished first.
	}
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// cachePath returns a path in the cache that depends on the key.
func cachePath(cache string, key []byte, suffix string) string {
	sum := sha256.Sum256(key)
	return filepath.Join(cache, fmt.Sprintf("%x-%s", sum[:12], suffix))
}

// store keeps data in the cache, and returns its path.
func store(cache, suffix string, data []byte) (string, error) {
	path := cachePath(cache, data, suffix)
	return path, createOnce(path, func(path string) error { return os.WriteFile(path, data, 0o666) })
}

// UserCache returns the folder in which this user's builds share the recipe's files.
func UserCache() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding a folder for the cache: %w", err)
	}
	return filepath.Join(cache, "instep"), nil
}
