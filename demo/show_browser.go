//go:build !js && !desktop

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/coder/websocket"
	"github.com/pkg/browser"
)

// show serves the page until the context ends. The visit travels in the page's address.
func (c command) show(ctx context.Context, v visit) error {
	if link := v.conditions; link.Recording != nil || link.Reverse().Recording != nil {
		return errors.New("a page cannot read a link file: use -link with a name or figures, or build with -tags desktop")
	}
	server, err := c.serve(v.listen)
	if err != nil {
		return err
	}
	defer server.close()
	if _, err := server.site(); err != nil {
		return err
	}

	query := url.Values{}
	for key, value := range map[string]string{"room": v.room, "server": v.server, "name": v.name, "link": v.link} {
		if value != "" {
			query.Set(key, value)
		}
	}
	if v.watch {
		query.Set("watch", "1")
	}
	if v.recordings != nil {
		token := rand.Text() // only the page opened from here may write to the disk
		query.Set("record", token)
		server.mux.Handle("/"+recordPath+"/"+token, c.stream(ctx, func(page net.Conn) error {
			file := v.recordings.next()
			_, err := io.Copy(file, page)
			return errors.Join(err, file.Close())
		}))
	}
	if v.replay != nil {
		query.Set("replay", "1")
		server.mux.Handle("/"+replayPath, c.stream(ctx, func(page net.Conn) error {
			_, err := page.Write(v.replay)
			return err
		}))
	}

	address := server.url
	if len(query) > 0 {
		address += "?" + query.Encode()
	}
	fmt.Fprintln(c.out, address)
	c.log.Print("Air hockey is at that address. Ctrl+C stops it.")
	if v.open {
		browser.Stdout, browser.Stderr = nil, nil
		go func() { // some openers wait for the browser to close
			if browser.OpenURL(address) != nil {
				c.log.Print("No browser opened by itself, so open the address in one.")
			}
		}()
	}
	<-ctx.Done()
	return nil
}

// stream serves a WebSocket as a plain stream of bytes.
func (c command) stream(ctx context.Context, use func(net.Conn) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		socket, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		page := websocket.NetConn(ctx, socket, websocket.MessageBinary)
		defer page.Close()
		if err := use(page); err != nil && ctx.Err() == nil {
			c.log.Print("The recording stopped: ", err)
		}
	}
}
