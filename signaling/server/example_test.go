//go:build !js

package server_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/instep-netcode/instep/signaling"
	"github.com/instep-netcode/instep/signaling/server"
)

// A server beside a game's page, on one port, that admits only some players.
func Example() {
	rooms, err := server.New(server.Config{
		UDP:  "127.0.0.1:0",
		Page: http.FileServer(http.Dir("web")),
		Admit: func(_ *http.Request, a server.Applicant) error {
			if a.Credential != "beta-tester" {
				return errors.New("the beta is closed; ask for an invitation")
			}
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer rooms.Close()
	web := httptest.NewServer(rooms)
	defer web.Close()

	_, err = signaling.Dial(context.Background(), web.URL, signaling.Options{})
	fmt.Println(err)
	// Output: the beta is closed; ask for an invitation
}
