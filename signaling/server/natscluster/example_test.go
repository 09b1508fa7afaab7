//go:build !js

package natscluster_test

import (
	"log"
	"log/slog"
	"net/http"

	"github.com/instep-netcode/instep/signaling/server"
	"github.com/instep-netcode/instep/signaling/server/natscluster"
)

// Every program that runs this serves the same rooms.
func ExampleConnect() {
	cluster, err := natscluster.Connect("nats://127.0.0.1:4222", slog.Default())
	if err != nil {
		log.Fatal(err)
	}
	rooms, err := server.New(server.Config{UDP: ":3478", Cluster: cluster})
	if err != nil {
		log.Fatal(err)
	}
	defer rooms.Close()
	log.Print(http.ListenAndServe(":8080", rooms))
}
