package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/url"
	"path"
	"slices"
	"strings"
	"syscall/js"

	"github.com/coder/websocket"

	"github.com/instep-netcode/instep/demo/internal/screen"
)

var window = js.Global()

// tab is what a reload must not lose. It is kept in the tab's own storage, and
// out of the address bar, so that the address can be passed on as an invitation.
type tab struct {
	screen.Visit
	Link, Record string
}

func main() {
	address, err := url.Parse(window.Get("location").Get("href").String())
	if err != nil {
		log.Fatal(err)
	}
	app, err := screen.New(context.Background(), optionsAt(address))
	if err != nil {
		log.Fatal(err)
	}
	publish(app)
	window.Get("document").Call("querySelector", "#loading").Get("style").Set("display", "none")
	if err := app.Run(); err != nil {
		log.Fatal(err)
	}
}

func optionsAt(address *url.URL) screen.Options {
	query, home := address.Query(), url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}
	room := cmp.Or(query.Get("room"), address.Fragment)
	if folder, last := path.Split(home.Path); last != "" && !strings.Contains(last, ".") {
		home.Path, room = folder, last
	}
	named := window.Get("document").Call("querySelector", "meta[name=signaling-server]").Get("content").String()
	options := screen.Options{Server: cmp.Or(query.Get("server"), named, home.ResolveReference(&url.URL{Path: "."}).String())}
	if query.Has("server") || named != "" {
		options.Page = home.String()
	}

	var t tab
	_ = json.Unmarshal([]byte(storage("getItem").String()), &t) // a new tab has nothing stored
	reloaded := t.Room == address.String()
	t.Name, t.Link, t.Record = cmp.Or(query.Get("name"), t.Name), cmp.Or(query.Get("link"), t.Link), cmp.Or(query.Get("record"), t.Record)
	if t.Room = room; !reloaded {
		t.Watch, t.Password = query.Has("watch"), ""
	}
	options.Visit, options.Link = t.Visit, t.Link
	options.Remember = func(visit screen.Visit) {
		t.Visit, t.Room = visit, home.String()
		if visit.Room != "" && strings.HasPrefix(visit.Room, t.Room) {
			t.Room = visit.Room
		} else if values := (url.Values{"server": query["server"], "room": slices.DeleteFunc([]string{visit.Room}, isEmpty)}).Encode(); values != "" {
			t.Room += "?" + values
		}
		window.Get("history").Call("replaceState", nil, "", t.Room)
		saved, _ := json.Marshal(t)
		storage("setItem", string(saved))
	}

	if t.Record != "" {
		options.Record = func() io.WriteCloser { return newUpload(home.JoinPath(recordPath, t.Record).String()) }
	}
	if query.Has("replay") {
		options.Replay = download(home.JoinPath(replayPath).String())
	}
	return options
}

func isEmpty(text string) bool { return text == "" }

// storage calls the tab's storage, which throws where the player has blocked it.
func storage(method string, args ...any) (result js.Value) {
	defer func() { _ = recover() }()
	return window.Get("sessionStorage").Call(method, append([]any{"hockey"}, args...)...)
}

// publish gives the console hockey.report() and hockey.checksum(frame).
func publish(app *screen.App) {
	window.Set("hockey", map[string]any{
		"report": js.FuncOf(func(js.Value, []js.Value) any {
			text, _ := json.Marshal(app.Report())
			return window.Get("JSON").Call("parse", string(text))
		}),
		"checksum": js.FuncOf(func(_ js.Value, args []js.Value) any {
			if len(args) == 0 || args[0].Type() != js.TypeNumber {
				return ""
			}
			return app.Checksum(args[0].Int())
		}),
	})
}

// download reads what the command sends on a WebSocket, which spares the page
// an HTTP client. If that fails the result is empty, which the viewer reports.
func download(url string) []byte {
	socket, _, err := websocket.Dial(context.Background(), url, nil)
	if err != nil {
		return []byte{}
	}
	socket.SetReadLimit(-1)
	data, _ := io.ReadAll(websocket.NetConn(context.Background(), socket, websocket.MessageBinary))
	return data
}

// upload streams a recording to the command, without ever making the match wait.
type upload struct {
	records chan []byte
	failed  chan struct{}
}

func newUpload(url string) upload {
	u := upload{make(chan []byte, 1024), make(chan struct{})}
	go func() {
		defer close(u.failed)
		socket, _, err := websocket.Dial(context.Background(), url, nil)
		if err != nil {
			return
		}
		defer socket.Close(websocket.StatusNormalClosure, "")
		for record := range u.records {
			if socket.Write(context.Background(), websocket.MessageBinary, record) != nil {
				return
			}
		}
	}()
	return u
}

func (u upload) Write(record []byte) (int, error) {
	select {
	case <-u.failed:
	default:
		select {
		case u.records <- slices.Clone(record):
			return len(record), nil
		default:
		}
	}
	return 0, errors.New("the demo command is no longer taking the recording")
}

func (u upload) Close() error {
	close(u.records)
	return nil
}
