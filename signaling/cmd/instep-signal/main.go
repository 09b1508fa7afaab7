//go:build !js

// Command instep-signal is all that an Instep game needs on the server side:
// rooms, lobbies and a relay over WebSocket, with STUN and TURN over UDP.
//
//	instep-signal -listen :8080
//
// Run it with -h for its flags, and see docs/deploy.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	stdlog "log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/instep-netcode/instep/signaling/server"
	"github.com/instep-netcode/instep/signaling/server/natscluster"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal cuts the draining short
	err := run(ctx, os.Args[1:], os.LookupEnv, os.Stderr)
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "instep-signal:", err)
		os.Exit(1)
	}
}

// run serves until ctx ends, and then drains.
func run(ctx context.Context, args []string, env func(string) (string, bool), logs io.Writer) error {
	o, err := parseOptions(args, env, logs)
	if err != nil {
		return err
	}
	log := o.logger(logs)
	web, err := newWebServer(o, log)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", o.listen)
	if err != nil {
		return fmt.Errorf("%w; give -listen a free address, such as :8080", err)
	}
	defer listener.Close()
	rooms, err := newRoomServer(o, log)
	if err != nil {
		return err
	}
	defer rooms.Close()
	defer web.Close()
	web.Handler = rooms
	metrics := "off"
	if o.metrics != "" {
		private, err := net.Listen("tcp", o.metrics)
		if err != nil {
			return fmt.Errorf("%w; give -metrics a free address, such as 127.0.0.1:9090", err)
		}
		defer serveMetrics(private, rooms).Close()
		metrics = private.Addr().String()
	}

	failed, scheme := make(chan error, 1), "ws"
	if web.TLSConfig != nil {
		scheme = "wss"
		go func() { failed <- web.ServeTLS(listener, "", "") }()
	} else {
		go func() { failed <- web.Serve(listener) }()
	}
	udp := "off"
	if rooms.UDPAddr().IsValid() {
		udp = rooms.UDPAddr().String()
	}
	log.Info("listening", "url", fmt.Sprintf("%s://%s/", scheme, listener.Addr()), "udp", udp, "metrics", metrics, "cluster", o.nats != "")
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	log.Info("draining", "timeout", o.drain.String())
	draining, cancel := context.WithTimeout(context.Background(), o.drain)
	defer cancel()
	if rooms.Drain(draining) != nil {
		stats := rooms.Stats()
		log.Info("closing what is left", "connections", stats.Connections, "allocations", stats.Allocations)
	}
	return nil
}

func newWebServer(o *options, log *slog.Logger) (web *http.Server, err error) {
	web = &http.Server{
		ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, // neither applies to a WebSocket
		MaxHeaderBytes: 32 << 10,
		ErrorLog:       stdlog.New(webErrors{log}, "", 0),
		Protocols:      new(http.Protocols),
	}
	web.Protocols.SetHTTP1(true)
	if o.certFile != "" {
		web.TLSConfig, err = reloadingTLS(o.certFile, o.keyFile, log)
	}
	return web, err
}

// webErrors takes net/http's messages. Any port scan or health check can cause
// a failed TLS handshake, so those are kept out of the ordinary log.
type webErrors struct{ log *slog.Logger }

func (w webErrors) Write(line []byte) (int, error) {
	message := strings.TrimSpace(string(line))
	if strings.HasPrefix(message, "http: TLS handshake error") {
		w.log.Debug(message)
	} else {
		w.log.Warn(message)
	}
	return len(line), nil
}

func newRoomServer(o *options, log *slog.Logger) (*server.Server, error) {
	config := o.config
	config.Logger = log
	if o.nats != "" {
		var credentials []nats.Option
		if o.natsCredentials != "" {
			credentials = append(credentials, nats.UserCredentials(o.natsCredentials))
		}
		cluster, err := natscluster.Connect(o.nats, log, credentials...)
		if err != nil {
			return nil, fmt.Errorf("%w; check -nats, and that NATS is running", err)
		}
		config.Cluster = cluster
	}
	return server.New(config)
}
