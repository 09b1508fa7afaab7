package signaling

import (
	"net/netip"
	"net/url"
	"path"
	"strings"
	"unicode"

	"github.com/instep-netcode/instep/signaling/protocol"
)

// address is a server's URL or an invitation link, taken apart.
type address struct {
	url url.URL // without its fragment, or the code and ?create in its query
	// code is from the query or fragment. One in the path is left for the
	// server to find, since only it knows where it is mounted.
	code   string
	create bool
}

var socketSchemes = map[string]string{"ws": "ws", "wss": "wss", "http": "ws", "https": "wss"}

func parseAddress(text string) (address, error) {
	text = strings.TrimFunc(text, func(r rune) bool {
		return unicode.In(r, unicode.White_Space, unicode.Quotation_Mark, unicode.Cf) || strings.ContainsRune("<>()`.,", r)
	})
	hasScheme := strings.Contains(text, "://")
	if !hasScheme {
		text = "wss://" + text
	}
	u, err := url.Parse(text)
	// The text is not quoted back, since its query may hold a secret.
	if err != nil || u.Hostname() == "" || socketSchemes[u.Scheme] == "" || !hasScheme && strings.HasSuffix(u.Host, ":") { // as in wss:/host
		return address{}, ErrBadURL.Because("that is not a room's URL; it should look like wss://example.com/ or wss://example.com/K7QXM4T")
	}
	u.Host = strings.ToLower(u.Host)
	if !hasScheme {
		_, notIP := netip.ParseAddr(u.Hostname())
		if notIP == nil || u.Hostname() == "localhost" {
			u.Scheme = "ws" // these seldom have a certificate
		} else if !strings.ContainsAny(u.Host, ".:") {
			return address{}, ErrBadURL.Because("%q names no server; give the whole link, like wss://example.com/K7QXM4T", u.Host)
		}
	}
	if ext := strings.ToLower(path.Ext(u.Path)); ext == ".html" || ext == ".htm" {
		u.Path, _ = path.Split(u.Path)
	}

	var a address
	query := u.Query()
	if err := a.takeFrom(query); err != nil {
		return address{}, err
	}
	if err := a.takeFromFragment(u.Fragment); err != nil {
		return address{}, err
	}
	a.url = url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawQuery: query.Encode()}
	a.code, err = protocol.CleanCode(a.code)
	return a, err
}

// takeFrom moves the code and the wish to create out of values.
func (a *address) takeFrom(values url.Values) error {
	create, err := protocol.WantsCreate(values)
	a.create = a.create || create
	for key := range values {
		switch strings.ToLower(key) {
		case "room", "code":
			a.code = values.Get(key)
		case "create":
		default:
			continue
		}
		values.Del(key)
	}
	return err
}

// takeFromFragment reads a query, or a code that ?create may follow. Before any
// other query stands a page's own route, as in #/play?lang=en.
func (a *address) takeFromFragment(fragment string) error {
	fragment = strings.TrimLeft(fragment, "/!?")
	code, query, _ := strings.Cut(fragment, "?")
	if strings.Contains(fragment, "=") && !strings.HasPrefix(strings.ToLower(query), "create=") {
		query = fragment
	} else if code != "" && a.code == "" {
		a.code = path.Base(code)
	}
	values, _ := url.ParseQuery(query) // keeps the pairs that do parse
	return a.takeFrom(values)
}

func (a address) socketURL() string {
	a.url.Scheme = socketSchemes[a.url.Scheme]
	return a.url.String()
}

// invitation returns the link to the room that dialing a has led to.
func (a address) invitation(code string) string {
	base := path.Clean("/" + a.url.Path)
	if last, _ := protocol.CleanCode(path.Base(base)); last == code {
		base = path.Dir(base)
	}
	return (&url.URL{Scheme: a.url.Scheme, Host: a.url.Host, Path: path.Join(base, code)}).String()
}

// resolve fills in the host of ICE servers that share the signaling server's.
func (a address) resolve(servers []ICEServer) {
	host := a.url.Hostname()
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	for _, server := range servers {
		for i, u := range server.URLs {
			server.URLs[i] = strings.Replace(u, protocol.SameHost, host, 1)
		}
	}
}

// RoomURL returns the URL to dial for what a player typed into a "join" box:
// the code of a room on server, in any letter case and with stray spaces or
// dashes, or a whole invitation link, which may name another server.
func RoomURL(server, typed string) (string, error) {
	if strings.ContainsAny(typed, "/?#") && strings.ContainsAny(typed, ".:") {
		_, err := parseAddress(typed)
		return strings.TrimSpace(typed), err
	}
	code, err := protocol.CleanCode(strings.Trim(strings.TrimSpace(typed), "/#"))
	if err != nil {
		return "", err
	}
	if code == "" {
		return "", ErrBadURL.Because("type the room's code, or paste its invitation link")
	}
	a, err := parseAddress(server)
	if err != nil {
		return "", err
	}
	a.url.Path = path.Join("/", a.url.Path, code)
	return a.url.String(), nil
}
