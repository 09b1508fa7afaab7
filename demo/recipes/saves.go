package recipes

import (
	"context"
	"errors"
	"os"

	"github.com/instep-netcode/instep/netcode"
)

// Save replaces the file in one step, so that a crash halfway leaves the last save whole.
func Save(match *Match, path string) error {
	saved, err := match.Save()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(saved)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// Resume makes the saved match again, in the room at url.
func Resume(ctx context.Context, url, path, secret string) (*Match, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return netcode.Join(ctx, url, &Race{}, netcode.Options{Game: "race", Resume: saved, Secret: secret})
}
