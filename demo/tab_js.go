package main

import (
	"cmp"
	"io"
	"net/url"
	"path"
	"strings"

	"github.com/instep-netcode/instep/demo/internal/screen"
)

// tab is what a reload must not lose. It is kept in the tab's own storage, and
// out of the address bar, so that the address can be passed on as an invitation.
type tab struct {
	screen.Visit
	Address      string // that the page had when this was stored
	Link, Record string
}

// optionsAt returns how the game starts at an address, given what this tab and others have stored.
func optionsAt(address *url.URL) screen.Options {
	query, home := address.Query(), url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}
	room := cmp.Or(query.Get("room"), address.Fragment)
	if folder, last := path.Split(home.Path); last != "" && !strings.Contains(last, ".") {
		home.Path, room = folder, last
	}
	named := window.Get("document").Call("querySelector", "meta[name=signaling-server]").Get("content").String()
	options := screen.Options{Server: strings.TrimSpace(cmp.Or(query.Get("server"), named)), Page: home.String(), Closed: closedVisits}
	if options.Server == "/" { // the page comes from its own server
		options.Server, options.Page = home.ResolveReference(&url.URL{Path: "."}).String(), ""
	}

	t, _ := load[tab](ofTab, tabKey)
	forgetClosed(t.Secret) // this tab was only reloaded
	reloaded := t.Address == address.String()
	if !reloaded {
		t.Visit = screen.Visit{Name: t.Name, Doubles: t.Doubles, Watch: query.Has("watch")}
	}
	t.Room, t.Name, t.Record = room, cmp.Or(query.Get("name"), t.Name), cmp.Or(query.Get("record"), t.Record)
	t.Muted, _ = load[bool](ofSite, mutedKey)
	options.Visit, options.Link = t.Visit, cmp.Or(query.Get("link"), t.Link)
	if screen.ValidLink(options.Link) {
		t.Link = options.Link
	}
	options.Remember = func(visit screen.Visit) { t.remember(visit, home.String(), query["server"]) }
	keepSeatOnClose(&t.Visit)

	if t.Record != "" {
		options.Record = func() io.WriteCloser { return newUpload(home.JoinPath(recordPath, t.Record).String()) }
	}
	options.RememberReplay = func(file []byte) { store(ofTab, replayKey, file) }
	if query.Has("replay") {
		options.Replay = download(home.JoinPath(replayPath).String())
	} else if reloaded {
		options.Replay, _ = load[[]byte](ofTab, replayKey)
	}
	return options
}

// remember stores the visit, and shows its room in the address bar.
func (t *tab) remember(visit screen.Visit, home string, server []string) {
	address, query := home, url.Values{"server": server}
	if visit.Room != "" {
		query.Set("room", visit.Room)
	}
	if strings.HasPrefix(visit.Room, home) {
		address = visit.Room
	} else if query.Encode() != "" {
		address += "?" + query.Encode()
	}
	if address != window.Get("location").Get("href").String() {
		window.Get("history").Call("replaceState", nil, "", address)
	}
	if visit.Muted != t.Muted {
		store(ofSite, mutedKey, visit.Muted)
	}
	if visit.Secret != t.Secret {
		forgetClosed(visit.Secret) // this tab has that seat now
	}
	t.Visit, t.Address = visit, address
	store(ofTab, tabKey, t)
}
