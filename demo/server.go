//go:build !js

package main

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/instep-netcode/instep/demo/internal/web"
	"github.com/instep-netcode/instep/netcode/lan"
	"github.com/instep-netcode/instep/signaling/server"
)

const loopback = "127.0.0.1:0"

// embedded is a signaling server that also serves the page.
type embedded struct {
	url   string
	mux   *http.ServeMux
	site  func() (web.Site, error) // built when first asked for
	close func()
}

func (c command) serve(address string) (*embedded, error) {
	address = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(address), "http://"), "/")
	if _, err := strconv.Atoi(address); err == nil {
		address = ":" + address
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; give -listen a free address, such as :8080", err)
	}
	bound := *listener.Addr().(*net.TCPAddr)
	e := &embedded{mux: http.NewServeMux(), site: sync.OnceValues(func() (web.Site, error) { return c.loadSite(web.Options{Quick: true, Server: web.OwnServer}) })}
	rooms, err := server.New(server.Config{UDP: net.JoinHostPort(bound.IP.String(), "0"), Page: http.HandlerFunc(e.servePage)})
	if err != nil {
		listener.Close()
		return nil, err
	}
	e.url = "http://" + lan.Address(listener).String() + "/"
	e.mux.Handle("/", rooms)
	web := &http.Server{Handler: e.mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = web.Serve(listener) }() // ends with close
	e.close = func() {
		rooms.Close()
		web.Close()
	}
	return e, nil
}

func (e *embedded) servePage(w http.ResponseWriter, r *http.Request) {
	site, err := e.site()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	site.ServeHTTP(w, r)
}
