//go:build !js

// Package dev is the server behind "instep dev": the page, the game in its frames, and their rooms.
package dev

import (
	"embed"
	"encoding/json"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/instep-netcode/instep/netcode/web"
	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/signaling/server"
)

// Tag is the build tag that compiles the page's controls into a game.
const Tag = "instepdev"

//go:embed page
var embedded embed.FS

// Config describes what a Server serves.
type Config struct {
	Title   string
	Players int // with which the page starts
	// Build compiles the game as it is now. It is called once at a time.
	Build func() (web.Site, error)
}

// A Server is an http.Handler for a listener on the loopback address.
type Server struct {
	config Config
	rooms  *server.Server

	building sync.Mutex
	site     atomic.Pointer[web.Site] // from the last build that succeeded
}

// New returns a Server, which builds the game whenever its page is loaded.
func New(config Config) (*Server, error) {
	page, err := fs.Sub(embedded, "page")
	if err != nil {
		return nil, err
	}
	s := &Server{config: config}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.FileServerFS(page))
	mux.Handle("GET /page/", http.FileServerFS(embedded))
	mux.HandleFunc("POST /build", s.serveBuild)
	mux.Handle("GET /game/", http.StripPrefix("/game", http.HandlerFunc(s.serveGame)))
	mux.HandleFunc("GET /{code}", serveInvitation)
	s.rooms, err = server.New(server.Config{Page: mux})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Close ends the rooms, and waits for any build to end.
func (s *Server) Close() {
	s.building.Lock()
	defer s.building.Unlock()
	s.rooms.Close()
}

// ServeHTTP refuses other sites, which the developer's browser would let reach this machine.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	origin := r.Header.Get("Origin")
	switch {
	case !isLoopback(r.Host):
		// Any site can point a name of its own at this machine.
		http.Error(w, "instep dev answers only at localhost or a loopback address.", http.StatusForbidden)
	case origin != "" && origin != "http://"+r.Host:
		http.Error(w, "instep dev answers only its own page.", http.StatusForbidden)
	default:
		w.Header().Set("Content-Security-Policy", "frame-ancestors 'self'")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		s.rooms.ServeHTTP(w, r)
	}
}

func isLoopback(hostAndPort string) bool {
	host, _, err := net.SplitHostPort(hostAndPort)
	if err != nil {
		host = hostAndPort
	}
	address, _ := netip.ParseAddr(host) // A name gives the zero address.
	return strings.EqualFold(host, "localhost") || address.IsLoopback()
}

// Build compiles the game, after any build that is under way.
func (s *Server) Build() error {
	s.building.Lock()
	defer s.building.Unlock()
	site, err := s.config.Build()
	if err == nil {
		s.site.Store(&site)
	}
	return err
}

// A buildResult is what the page is told once the game has been built.
type buildResult struct {
	Title   string
	Players int
	Code    string // of a new room
	Error   string
}

func (s *Server) serveBuild(w http.ResponseWriter, _ *http.Request) {
	result := buildResult{Title: s.config.Title, Players: s.config.Players, Code: protocol.FreshCode()}
	if err := s.Build(); err != nil {
		result.Error = err.Error()
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(result) // It fails if the page has been reloaded meanwhile.
}

func (s *Server) serveGame(w http.ResponseWriter, r *http.Request) {
	site := s.site.Load()
	if site == nil {
		http.Error(w, "The game has not been built yet.", http.StatusServiceUnavailable)
		return
	}
	site.ServeHTTP(w, r)
}

// serveInvitation opens the game alone, in the room that a link such as /K7QXM4T names.
func serveInvitation(w http.ResponseWriter, r *http.Request) {
	code, err := protocol.CleanCode(r.PathValue("code"))
	if err != nil || strings.Contains(r.PathValue("code"), ".") {
		http.NotFound(w, r)
		return
	}
	http.Redirect(w, r, "/game/#"+code, http.StatusFound)
}
