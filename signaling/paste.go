package signaling

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/instep-netcode/instep/signaling/protocol"
)

// RoomURL returns the URL to dial for what a player typed or pasted into a
// "join" box: a room's code or an invitation link, in any letter case, and with
// whatever a chat put around it.
//
// The URL is always on server, or on one of the other servers that the game
// trusts, since dialing sends the Credential and the Password there. Of a link
// to any other server only the code is used. A game that has no server of its
// own passes "", and then a link leads wherever it says.
func RoomURL(server, typed string, trusted ...string) (string, error) {
	text := protocol.PlainText(typed)
	link, after := findLink(text)
	if link == "" {
		code, err := findCode(text)
		if err != nil {
			return "", err
		}
		return roomOn(server, code)
	}
	invited, err := parseAddress(link)
	if err != nil {
		return "", err
	}
	if server == "" {
		return link, nil
	}
	known, err := serverOf(invited, append([]string{server}, trusted...))
	if err != nil {
		return "", err
	}
	code, err := invited.roomCode(known)
	if err != nil {
		return "", err
	}
	// A mail program may have broken the link's line inside the code.
	if rest := words(after); len(rest) > 0 && protocol.LooksFresh(code+rest[0]) {
		code += strings.ToUpper(rest[0])
	}
	if known == nil {
		return roomOn(server, code)
	}
	return known.room(code, invited.create), nil
}

// A link's path, query and fragment end where a sentence or its markup goes on.
const linkTail = "[/?#][^\\s<>()\\[\\]\"*`|[:^ascii:]]*"

var (
	linkWithScheme = regexp.MustCompile(`([A-Za-z]+://[^\s/?#<>()"]+(?:` + linkTail + `)?)`)
	// A bare link starts with a dotted name, a name and a port, or an IPv6 address.
	bareLink = regexp.MustCompile(`(?:^|[^\pL\pN/.:-])((?:[\pL\pN-]+(?:[.:][\pL\pN-]+)+|\[[[:xdigit:]:.]+\](?::\d+)?)` + linkTail + `)`)
)

// findLink returns the first link in text, if any, and the text after it.
func findLink(text string) (link, after string) {
	for _, pattern := range []*regexp.Regexp{linkWithScheme, bareLink} {
		if at := pattern.FindStringSubmatchIndex(text); at != nil {
			return strings.TrimRight(text[at[2]:at[3]], ".,:;!?'_~"), text[at[3]:]
		}
	}
	return "", ""
}

// findCode returns the one word of text that looks like a fresh code, or else
// all of text, less the punctuation around it.
func findCode(text string) (string, error) {
	fresh := slices.DeleteFunc(words(text), func(word string) bool { return !protocol.LooksFresh(word) })
	if len(fresh) == 1 && !chosenCode.MatchString(text) {
		text = fresh[0]
	}
	code, err := protocol.CleanCode(strings.TrimFunc(text, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit) }))
	if err == nil && code == "" {
		err = ErrBadURL.Because("type the room's code, or paste its invitation link")
	}
	return code, err
}

var (
	asciiWord = regexp.MustCompile(`[[:alnum:]]+`)
	// chosenCode is text that cannot be a sentence: one word with dashes, or all capitals.
	chosenCode = regexp.MustCompile(`^ *([[:alnum:]-]+|[A-Z0-9 -]+) *$`)
)

func words(text string) []string { return asciiWord.FindAllString(text, -1) }

// serverOf returns the one of servers that a link is on, or nil. Several may
// share a host, and then the longest path that fits wins.
func serverOf(link address, servers []string) (*address, error) {
	var best *address
	for _, text := range servers {
		server, err := parseAddress(text)
		if err != nil {
			return nil, err
		}
		fits := server.url.Host == link.url.Host && strings.HasPrefix(folder(link.url), folder(server.url))
		if fits && (best == nil || len(server.url.Path) > len(best.url.Path)) {
			best = &server
		}
	}
	return best, nil
}

// folder returns u's path in lower case, with one slash at each end.
func folder(u url.URL) string {
	return strings.TrimSuffix(path.Clean("/"+strings.ToLower(u.Path)), "/") + "/"
}

// roomCode returns the code in a link. The link's server is nil if it is unknown.
func (a address) roomCode(server *address) (string, error) {
	code := a.code
	if code == "" && (server == nil || folder(a.url) != folder(server.url)) {
		code = lastPart(a.url.Path)
	}
	code, err := protocol.CleanCode(code)
	if err == nil && code == "" {
		err = ErrBadURL.Because("that link names no room; ask for the whole invitation, or type the room's code")
	}
	return code, err
}

func roomOn(server, code string) (string, error) {
	a, err := parseAddress(server)
	if err != nil {
		return "", err
	}
	return a.room(code, false), nil
}

// room returns the URL of a room on the server at a.
func (a address) room(code string, create bool) string {
	a.url.Path = path.Join("/", a.url.Path, code)
	if create {
		a.url.RawQuery = strings.TrimPrefix(a.url.RawQuery+"&create", "&")
	}
	return a.url.String()
}
