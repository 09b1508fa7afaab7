package recipes

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log"
	"os"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

// Host holds the room at url until ctx ends. It goes on from the save at path, if there is one.
func Host(ctx context.Context, url, secret, path string, replay io.Writer) error {
	saved, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	match, err := netcode.Join(ctx, url, &Race{}, netcode.Options{
		Game: "race", Players: 2, Seats: 4,
		Dedicated: true, Secret: secret, Resume: saved, Record: replay,
	})
	if err != nil {
		return err
	}
	return errors.Join(serve(match, path), match.Close())
}

func serve(match *Match, path string) error {
	isTaken := func(seat lockstep.SeatStatus) bool { return seat.Presence != lockstep.Empty }
	for chores := time.Now(); ; time.Sleep(match.UntilDue()) {
		_, err := match.Update()
		if errors.Is(err, lockstep.ErrLeft) {
			return nil
		} else if err != nil {
			return err
		}
		if time.Since(chores) < time.Second {
			continue
		}
		chores = time.Now()
		status := match.Status()
		if status.Phase == lockstep.Running && !slices.ContainsFunc(status.Seats, isTaken) {
			err = match.End(nil)
		}
		if status.Round > 0 {
			err = errors.Join(err, Save(match, path))
		}
		if err != nil {
			log.Print(err) // A full disk is no reason to end the match.
		}
	}
}
