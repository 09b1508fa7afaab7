//go:build !js

package sound

import (
	"os"
	"path/filepath"
)

// mutedFile returns the path of the file that exists while the player has the sound off.
func mutedFile() (string, error) {
	folder, err := os.UserConfigDir()
	return filepath.Join(folder, "instep-hockey", "muted"), err
}

// WasMuted reports whether the player last left the sound off.
func WasMuted() bool {
	path, err := mutedFile()
	if err != nil {
		return false
	}
	_, err = os.Stat(path)
	return err == nil
}

// RememberMuted keeps the player's choice for the next run.
func RememberMuted(muted bool) error {
	if muted == WasMuted() {
		return nil
	}
	path, err := mutedFile()
	if err != nil {
		return err
	}
	if !muted {
		return os.Remove(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0o644)
}
