package play

import (
	"net/url"
	"strings"

	"github.com/instep-netcode/instep/signaling"
)

// Invitation returns the link that brings a friend into a room. A page on a
// static host, whose address is given, has to name the server in it.
func Invitation(staticPage, roomURL, code string) string {
	if staticPage == "" {
		if rest, ok := strings.CutPrefix(roomURL, "ws"); ok {
			return "http" + rest
		}
		return roomURL
	}
	return staticPage + "?" + url.Values{"server": {strings.TrimSuffix(roomURL, code)}, "room": {code}}.Encode()
}

// RoomURL returns the URL to join for a code or any kind of invitation. Anybody
// may run the demo's server, so a link leads to the server that it names.
func RoomURL(server, typed string) (string, error) {
	if link, err := url.Parse(strings.Trim(typed, " \t\r\n<>\"'.,")); err == nil && link.Query().Has("server") {
		server, typed = link.Query().Get("server"), link.Query().Get("room")
	}
	if link, err := signaling.RoomURL("", typed); err == nil {
		return link, nil
	}
	if server == "" {
		return "", ErrNoServer
	}
	return signaling.RoomURL(server, typed)
}
