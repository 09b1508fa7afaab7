//go:build !js

package server

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"

	"github.com/instep-netcode/instep/signaling/protocol"
)

// An origin is a web page's site. In a pattern, each part may hold a "*".
type origin struct{ scheme, host, port string }

var (
	originSyntax = regexp.MustCompile(`^(?:([a-z*][a-z0-9+.-]*)://)?(\[[0-9a-f:.]+\]|[^:/\[\]]+)(?::(\d+|\*))?(/.*)?$`)
	hostSyntax   = regexp.MustCompile(`^[a-z0-9_*?-]+(\.[a-z0-9_*?-]+)*$`)
	// Apps have schemes of their own, so only those that look like a slip of the keys are refused.
	mistypedScheme = regexp.MustCompile(`^[htpsw]+$`)

	pageSchemes  = map[string]string{"http": "http", "https": "https", "ws": "http", "wss": "https"}
	defaultPorts = map[string]string{"http": "80", "https": "443"}
)

// parseOrigin reads a pattern as an operator may type it, and refuses one that would match no page.
func parseOrigin(typed string) (origin, error) {
	refuse := func(cure string) (origin, error) {
		return origin{}, fmt.Errorf("the origin %q would match no page; %s", typed, cure)
	}
	const example = "write one site like example.com, *.example.com or https://example.com:8443, with commas between several"
	parts := originSyntax.FindStringSubmatch(strings.ToLower(strings.Trim(typed, " \t\r\n\"'`“”‘’")))
	if parts == nil {
		return refuse(example)
	}
	scheme, host, port, rest := parts[1], strings.TrimSuffix(parts[2], "."), parts[3], parts[4]
	if len(rest) > 1 {
		return refuse("browsers name only the site, so leave the path out")
	}
	if pageSchemes[scheme] == "" && mistypedScheme.MatchString(scheme) {
		return refuse("begin it with https:// or http://, or with neither")
	}
	scheme = cmp.Or(pageSchemes[scheme], scheme)

	if literal := parseHop(strings.Trim(host, "[]")); literal.IsValid() {
		host = literal.String()
	} else {
		var err error
		host, err = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false)).ToASCII(host)
		if err != nil || !hostSyntax.MatchString(host) {
			return refuse(example)
		}
	}

	if port != "" && port != "*" {
		number, _ := strconv.Atoi(port) // too many digits give the largest int
		if number < 1 || number > math.MaxUint16 {
			return refuse("a port is from 1 to 65535")
		}
		port = strconv.Itoa(number)
	}
	return origin{cmp.Or(scheme, "*"), host, cmp.Or(port, defaultPorts[scheme], "*")}, nil
}

func (pattern origin) matches(page origin) bool {
	match := func(pattern, text string) bool {
		matched, _ := path.Match(pattern, text) // parseOrigin admits no malformed pattern
		return matched
	}
	return match(pattern.scheme, page.scheme) && match(pattern.host, page.host) && match(pattern.port, page.port)
}

// checkOrigin refuses a web page that is not on the list.
func checkOrigin(r *http.Request, patterns []origin) *protocol.Refusal {
	text := strings.ToLower(r.Header.Get("Origin"))
	if text == "" { // it is no browser
		return nil
	}
	page := origin{host: text} // such as "null", from a sandboxed frame
	if u, err := url.Parse(text); err == nil && u.Scheme != "" {
		page = origin{u.Scheme, strings.TrimSuffix(u.Hostname(), "."), cmp.Or(u.Port(), defaultPorts[u.Scheme])}
	}
	onPlayersMachine := page.host == "localhost" || parseHop(page.host).IsLoopback()
	onThisHost := page.host != "" && strings.EqualFold(page.host, (&url.URL{Host: r.Host}).Hostname())
	if onPlayersMachine || onThisHost || slices.ContainsFunc(patterns, func(p origin) bool { return p.matches(page) }) {
		return nil
	}
	return protocol.ErrOrigin.Because("the signaling server does not serve pages from %.100q; its operator can add that to -origins", text)
}
