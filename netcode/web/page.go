package web

import (
	"bytes"
	_ "embed"
	"html/template"
)

// A Page describes the page that loads the game and runs it.
type Page struct {
	// Title names the tab, and is shown while the game loads.
	Title string
	// Args are the game's command-line arguments. In each, {room} becomes the URL of a room
	// on Server. The room's code is kept in the page's address, which is thus an invitation.
	Args []string
	// Server is the signaling server's URL. If it is empty, {room} is on the page's own host.
	Server string
	// Head is added to the page's head, and may restyle it.
	Head template.HTML
}

//go:embed page.html
var pageSource string

func (p Page) render() ([]byte, error) {
	parsed, err := template.New(pageFile).Parse(pageSource)
	if err != nil {
		return nil, err
	}
	var page bytes.Buffer
	err = parsed.Execute(&page, p)
	return page.Bytes(), err
}
