package signaling

import (
	"crypto/sha256"
	"encoding/base64"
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
	if err := a.takeFromFragment(u.Fragment, u.Path); err != nil {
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

// takeFromFragment reads a fragment that is a query, or a code that ?create may
// follow. Text before any other query is a page's own route, as in #/play?lang=en.
func (a *address) takeFromFragment(fragment, urlPath string) error {
	fragment = strings.TrimLeft(fragment, "/!?")
	code, query, _ := strings.Cut(fragment, "?")
	if strings.Contains(fragment, "=") && !strings.HasPrefix(strings.ToLower(query), "create=") {
		query = fragment
	} else if code != "" && a.code == "" && !isAnchor(code, urlPath) {
		a.code = path.Base(code)
	}
	values, _ := url.ParseQuery(query) // keeps the pairs that do parse
	return a.takeFrom(values)
}

// isAnchor reports whether a fragment is a place in the page, as in /K7AXM4T#top,
// and not a room's code, as in /play#K7AXM4T. An invitation's code is in capitals.
func isAnchor(fragment, urlPath string) bool {
	last := lastPart(urlPath)
	if last == "" || protocol.LooksFresh(path.Base(fragment)) {
		return false
	}
	invitation := last == strings.ToUpper(last) && !strings.HasSuffix(urlPath, "/")
	return invitation || protocol.LooksFresh(last) || fragment == "top"
}

func lastPart(urlPath string) string {
	urlPath = strings.TrimRight(urlPath, "/")
	return urlPath[strings.LastIndex(urlPath, "/")+1:]
}

// probeURL returns where to ask over plain HTTP whether the server is up.
func (a address) probeURL() string {
	a.url.Scheme = strings.Replace(socketSchemes[a.url.Scheme], "ws", "http", 1)
	a.url.RawQuery = strings.TrimPrefix(a.url.RawQuery+"&"+protocol.ProbeQuery, "&")
	return a.url.String()
}

// secretFor returns what stands for a secret on this server, and is of no use on any other.
func (a address) secretFor(secret string) string {
	if secret == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(a.url.Hostname() + " " + secret))
	return base64.RawURLEncoding.EncodeToString(sum[:16])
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
