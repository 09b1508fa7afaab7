//go:build !js

package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"strings"
	"time"
	"unicode"

	"github.com/instep-netcode/instep/signaling/server"
)

type options struct {
	config                server.Config
	listen                string
	certFile, keyFile     string
	nats, natsCredentials string
	drain                 time.Duration
	logLevel              slog.Level
	logJSON               bool
}

const usage = `instep-signal serves rooms, lobbies, STUN and TURN for Instep games.

Each flag can be set in the environment instead: -public-ip as INSTEP_PUBLIC_IP.
Lists are separated by commas.

`

func (o *options) flags() *flag.FlagSet {
	f, c, limits := flag.NewFlagSet("instep-signal", flag.ContinueOnError), &o.config, server.DefaultLimits()
	f.StringVar(&o.listen, "listen", ":8080", "TCP `address` for WebSockets, /healthz and /metrics")
	f.StringVar(&o.certFile, "tls-cert", "", "PEM certificate `file`, to serve wss://; read again when it changes")
	f.StringVar(&o.keyFile, "tls-key", "", "PEM key `file` for -tls-cert")
	f.Func("origins", "web `pages` that may connect, such as *.example.com, or * for any (default this host's, and players' own machines')", list(&c.Origins, asText))
	f.Func("trusted-proxies", "`networks` of the reverse proxies whose X-Forwarded-For is believed", list(&c.TrustedProxies, parseNetwork))
	f.StringVar(&c.Secret, "secret", "", "signs resume tokens, so that rooms outlive a restart (default random)")

	f.StringVar(&c.UDP, "udp", "", "UDP `address` for STUN and TURN, or off (default that of -listen)")
	f.TextVar(&c.PublicIP, "public-ip", netip.Addr{}, "`IP` at which the internet reaches this instance's UDP ports")
	f.Func("relay-ports", "UDP `ports` for TURN allocations (default 49152-65535)", o.setRelayPorts)
	f.Func("relay-allow", "private `networks` that TURN may relay to all the same", list(&c.RelayAllow, parseNetwork))
	f.Func("ice", "stun: and turn: `URLs` of an external server, such as coturn", list(&c.ExternalICE, asText))
	f.StringVar(&c.ExternalSecret, "ice-secret", "", "the external TURN server's static-auth-secret; turns the built-in TURN off")

	f.StringVar(&o.nats, "nats", "", "`URLs` of NATS servers, to share rooms with other instances")
	f.StringVar(&o.natsCredentials, "nats-creds", "", "NATS credentials `file`")

	f.IntVar(&c.Limits.Connections, "max-connections", limits.Connections, "WebSockets in all")
	f.IntVar(&c.Limits.ConnectionsPerAddress, "max-connections-per-address", limits.ConnectionsPerAddress, "WebSockets from one address")
	f.IntVar(&c.Limits.Rooms, "max-rooms", limits.Rooms, "rooms in all")
	f.IntVar(&c.Limits.RoomsPerAddress, "max-rooms-per-address", limits.RoomsPerAddress, "rooms made from one address")
	f.IntVar(&c.Limits.Allocations, "max-allocations", limits.Allocations, "TURN allocations in all")
	f.IntVar(&c.Limits.AllocationsPerAddress, "max-allocations-per-address", limits.AllocationsPerAddress, "TURN allocations from one address")
	f.IntVar(&c.Limits.RelayRate, "relay-rate", limits.RelayRate, "`bytes` a second that one member may relay")

	f.DurationVar(&o.drain, "drain", 8*time.Second, "how long to wait for clients to leave, on SIGTERM")
	f.TextVar(&o.logLevel, "log-level", slog.LevelInfo, "`level`: debug, info, warn or error")
	f.BoolVar(&o.logJSON, "log-json", false, "log as JSON")
	return f
}

func parseOptions(args []string, env func(string) (string, bool), help io.Writer) (*options, error) {
	o := new(options)
	f := o.flags()
	f.SetOutput(io.Discard)
	if err := f.Parse(args); err != nil {
		if errors.Is(err, flag.ErrHelp) {
			fmt.Fprint(help, usage)
			f.SetOutput(help)
			f.PrintDefaults()
		}
		return nil, fmt.Errorf("%w; -h lists the flags", err)
	}
	if f.NArg() > 0 {
		return nil, errors.New("there is an argument that belongs to no flag; -h lists the flags")
	}
	if err := setFromEnvironment(f, env); err != nil {
		return nil, err
	}
	if err := o.check(f); err != nil {
		return nil, err
	}
	if o.config.UDP = cmp.Or(o.config.UDP, o.listen); strings.EqualFold(o.config.UDP, "off") {
		o.config.UDP = ""
	}
	return o, nil
}

// check refuses what would otherwise be ignored in silence.
func (o *options) check(f *flag.FlagSet) (err error) {
	switch {
	case (o.certFile == "") != (o.keyFile == ""):
		return errors.New("give both -tls-cert and -tls-key, or neither")
	case o.natsCredentials != "" && o.nats == "":
		return errors.New("-nats-creds needs -nats, without which this instance shares no rooms")
	case o.drain < 0:
		return errors.New("-drain is negative; give a time such as 8s, or 0 to stop at once")
	}
	// Every number is a limit, for which the server would take 0 to mean its default.
	f.Visit(func(set *flag.Flag) {
		if getter, ok := set.Value.(flag.Getter); ok {
			if limit, ok := getter.Get().(int); ok && limit < 1 {
				err = fmt.Errorf("-%s is %d; give 1 or more, or leave it out for %s", set.Name, limit, set.DefValue)
			}
		}
	})
	return err
}

// setFromEnvironment sets the flags that the command line has not.
func setFromEnvironment(f *flag.FlagSet, env func(string) (string, bool)) (err error) {
	given := map[string]bool{}
	f.Visit(func(set *flag.Flag) { given[set.Name] = true })
	f.VisitAll(func(each *flag.Flag) {
		name := "INSTEP_" + strings.ToUpper(strings.ReplaceAll(each.Name, "-", "_"))
		value, _ := env(name)
		if value = strings.TrimSpace(value); value != "" && !given[each.Name] {
			if invalid := f.Set(each.Name, value); invalid != nil {
				err = errors.Join(err, fmt.Errorf("invalid value %q for %s: %w", value, name, invalid))
			}
		}
	})
	return err
}

func (o *options) logger(w io.Writer) *slog.Logger {
	settings := &slog.HandlerOptions{Level: o.logLevel}
	if o.logJSON {
		return slog.New(slog.NewJSONHandler(w, settings))
	}
	return slog.New(slog.NewTextHandler(w, settings))
}

func (o *options) setRelayPorts(text string) error {
	ports := &o.config.RelayPorts
	if _, err := fmt.Sscanf(strings.ReplaceAll(text, " ", "")+"\n", "%d-%d\n", &ports[0], &ports[1]); err != nil || ports[0] == 0 {
		return errors.New("write a range of ports, such as 49152-65535")
	}
	return nil
}

// list returns a flag's setter that adds each item of its value to items.
func list[T any](items *[]T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			item, err := parse(field)
			if err != nil {
				return err
			}
			*items = append(*items, item)
		}
		return nil
	}
}

func asText(text string) (string, error) { return text, nil }

func parseNetwork(text string) (netip.Prefix, error) {
	if ip, err := netip.ParseAddr(text); err == nil {
		return ip.Unmap().Prefix(ip.Unmap().BitLen())
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return network, fmt.Errorf("%q is not an address or a network, such as 10.0.0.1 or 10.0.0.0/8", text)
	}
	return network, nil
}
