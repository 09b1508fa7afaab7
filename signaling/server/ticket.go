//go:build !js

package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/instep-netcode/instep/signaling/protocol"
)

// tokenLifetime outlasts a laptop's night. Tokens are renewed with each pass.
const tokenLifetime = 24 * time.Hour

// charter is what never changes about a room.
type charter struct {
	Game string `json:"g"`
	Code string `json:"c"`
	// Born, in Unix nanoseconds, tells the room from a later one with its code.
	Born       int64  `json:"b"`
	Players    int    `json:"p"`
	Spectators int    `json:"s"`
	Lock       string `json:"l,omitempty"` // the digest of its password
	// Owner is set in a room with a dedicated host: that host's key, signed by the
	// server. Guests can read their tokens, and could test guesses against a digest.
	Owner string `json:"w,omitempty"`
	// These two are set only in a room that quick match made, or with a dedicated host.
	Pool    string            `json:"q,omitempty"` // a digest
	Creator protocol.MemberID `json:"o,omitempty"`
}

func (c charter) dedicated() bool { return c.Owner != "" }

// hostedBy reports whether that member is the room's dedicated host.
func (c charter) hostedBy(id protocol.MemberID) bool { return c.dedicated() && id == c.Creator }

// ticket is a member's right to its place, and enough to rebuild the room. The
// client holds it, signed, as its token.
type ticket struct {
	charter
	Policy policy `json:"y,omitzero"`
	// MoveTo is the code of the room that this one has merged into.
	MoveTo string `json:"v,omitempty"`

	Member   protocol.MemberID `json:"m"`
	Joined   int64             `json:"j"`           // Unix nanoseconds
	Lead     int64             `json:"d,omitempty"` // the room's, when the ticket was made
	Name     string            `json:"n,omitempty"`
	Identity string            `json:"i,omitempty"`
	Seats    int               `json:"t,omitempty"`
	Key      string            `json:"k,omitempty"` // the digest of the member's key
	Expires  int64             `json:"e,omitempty"` // Unix seconds
}

// weight returns how many members' allowances the ticket's holder gets.
func (t *ticket) weight() int {
	settings := protocol.Settings{Players: t.Players, Spectators: t.Spectators, Dedicated: t.dedicated()}
	return settings.Weight(protocol.Member{Seats: t.Seats, Dedicated: t.hostedBy(t.Member)})
}

func sign(secret, text string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// digest stands for a password or key beyond the session that heard it.
func digest(room, secret string) string {
	if secret == "" {
		return ""
	}
	return sign(room, secret)
}

// plainPassword applies the mappings of RFC 8265's OpaqueString, so that every
// keyboard gives the same bytes for a password. Unlike the RFC it refuses no
// character, since a room's password may well hold an emoji.
func plainPassword(typed string) string {
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Zs, r) {
			return ' '
		}
		return r
	}, typed))
}

func (s *Server) secrets() []string {
	if s.config.Secret != "" {
		return []string{s.config.Secret}
	}
	return s.config.Cluster.Secrets()
}

func (s *Server) issueToken(t ticket) string {
	t.Expires = time.Now().Add(tokenLifetime).Unix()
	body := base64.RawURLEncoding.EncodeToString(mustMarshal(t))
	return body + "." + sign(s.secrets()[0], body)
}

func (s *Server) readToken(token string) (t ticket, ok bool) {
	body, signature, _ := strings.Cut(token, ".")
	for _, secret := range s.secrets() {
		if hmac.Equal([]byte(signature), []byte(sign(secret, body))) {
			text, err := base64.RawURLEncoding.DecodeString(body)
			ok = err == nil && json.Unmarshal(text, &t) == nil && time.Now().Unix() < t.Expires
		}
	}
	return t, ok
}
