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
	case codeIn(url) == p.Code:
		return place{URL: url, Secret: p.Secret}
	case url == p.URL:
		return p
	}
	return place{URL: url, Secret: rand.Text()}
}

// codeIn returns the code of the room that a URL names, or "".
func codeIn(url string) string {
	// Of a link to another server than the one given, only the code is kept.
	const elsewhere = "wss://elsewhere.invalid/"
	room, _ := signaling.RoomURL(elsewhere, url) // It is empty if there is no code.
	return strings.TrimPrefix(room, elsewhere)
}

// dial enters the room that the URL led to before, if that is still there. A room ends soon after its last
// member has gone, so a peer that has a match to resume in it makes it again.
func (p place) dial(ctx context.Context, opts signaling.Options, resumes bool) (*signaling.Client, error) {
	enter := func(url string) (*signaling.Client, error) {
		client, err := signaling.Dial(ctx, url, opts)
		if resumes && errors.Is(err, signaling.ErrNoRoom) {
			return signaling.Dial(ctx, withCreate(url), opts)
		}
		return client, err
	}
	if url, err := signaling.RoomURL(p.URL, p.Code); err == nil {
		client, err := enter(url)
		if !errors.Is(err, signaling.ErrNoRoom) && !errors.Is(err, signaling.ErrFull) {
			return client, err
		}
	}
	return enter(p.URL)
}

func withCreate(url string) string {
	address, fragment, _ := strings.Cut(url, "#")
	separator := "?"
	if strings.Contains(address, "?") {
		separator = "&"
	}
	return address + separator + "create#" + fragment
}
