package netcode

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/instep-netcode/instep/signaling"
)

// place is what it takes to return to a seat after a page is reloaded.
type place struct {
	URL    string // as given to Join
	Code   string // of the room that it led to
	Secret string
}

// in returns p as it is once it has led to the room with that code.
func (p place) in(code string) place {
	p.Code = code
	return p
}

// returning gives the place for a Join of url, in a page that was at p before.
func (p place) returning(url string) place {
	switch {
	case p.Code == "" || p.Secret == "":
	case strings.Contains(strings.ToUpper(url), p.Code):
		return place{URL: url, Secret: p.Secret}
	case url == p.URL:
		return p
	}
	return place{URL: url, Secret: rand.Text()}
}

// dial enters the room that the URL led to before, if that is still there.
func (p place) dial(ctx context.Context, opts signaling.Options) (*signaling.Client, error) {
	if url, err := signaling.RoomURL(p.URL, p.Code); err == nil {
		client, err := signaling.Dial(ctx, url, opts)
		if !errors.Is(err, signaling.ErrNoRoom) && !errors.Is(err, signaling.ErrFull) {
			return client, err
		}
	}
	return signaling.Dial(ctx, p.URL, opts)
}
