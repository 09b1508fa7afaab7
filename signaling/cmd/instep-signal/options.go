//go:build !js

package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"time"
	"unicode"

	"github.com/instep-netcode/instep/signaling/server"
)

type options struct {
	config                server.Config
	listen, metrics       string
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
	f.StringVar(&o.listen, "listen", ":8080", "TCP `address` for WebSockets and /healthz")
	f.Func("site", "`folder` of a browser game to serve there too, as instep web writes it (default none)", o.setSite)
	f.StringVar(&o.metrics, "metrics", "", "TCP `address` for /metrics, such as 127.0.0.1:9090 (default none)")
	f.StringVar(&o.certFile, "tls-cert", "", "PEM certificate `file`, to serve wss://; read again when it changes")
	f.StringVar(&o.keyFile, "tls-key", "", "PEM key `file` for -tls-cert")
	f.Func("origins", "web `pages` that may connect, such as *.example.com, or * for any (default this host's, and players' own machines')", list(&c.Origins, asText))
	f.Func("trusted-proxies", "`networks` of the reverse proxies whose X-Forwarded-For is believed", list(&c.TrustedProxies, parseNetwork))
	f.StringVar(&c.Secret, "secret", "", "signs resume tokens, so that rooms outlive a restart (default random)")

	f.StringVar(&c.UDP, "udp", "", "UDP `address` for STUN and TURN, or off (default that of -listen)")
	f.Func("public-ip", "`IP` at which the internet reaches this instance's UDP ports, or one IPv4 and one IPv6", o.setPublicIPs)
	f.Func("relay-ports", "UDP `ports` for TURN allocations (default 49152-65535)", o.setRelayPorts)
	f.Func("relay-allow", "private `networks` in which TURN may send to members all the same", list(&c.RelayAllow, parseNetwork))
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
	// These two stay zero unless they are given, since the server's defaults follow -relay-rate.
	f.IntVar(&c.Limits.RelayRatePerAddress, "relay-rate-per-address", 0, fmt.Sprintf("`bytes` a second relayed for one address (default %d)", limits.RelayRatePerAddress))
	f.IntVar(&c.Limits.RelayRateTotal, "relay-rate-total", 0, fmt.Sprintf("`bytes` a second relayed in all (default %d)", limits.RelayRateTotal))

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
	if err := o.chooseUDP(); err != nil {
		return nil, err
	}
	if strings.EqualFold(o.metrics, "off") {
		o.metrics = ""
	}
	// A secret from a file may bring its line's end, which coturn or another instance would lack.
	o.config.Secret, o.config.ExternalSecret = strings.TrimSpace(o.config.Secret), strings.TrimSpace(o.config.ExternalSecret)
	return o, nil
}

// chooseUDP refuses to hide STUN and TURN on loopback when the players are
// elsewhere, as happens behind a proxy if -udp is left to follow -listen.
func (o *options) chooseUDP() error {
	c := &o.config
	remote := c.UDP == "" && len(c.TrustedProxies) > 0 || c.PublicIP.IsGlobalUnicast()
	c.UDP = cmp.Or(c.UDP, o.listen)
	if strings.EqualFold(c.UDP, "off") {
		c.UDP = ""
	}
	host, _, _ := net.SplitHostPort(c.UDP) // the server explains a malformed address
	if remote && (net.ParseIP(host).IsLoopback() || strings.EqualFold(host, "localhost")) {
		return fmt.Errorf("players cannot reach STUN and TURN on %s, since a proxy carries no UDP; give -udp :3478, or -udp off", c.UDP)
	}
	return nil
}

func (o *options) setPublicIPs(text string) error {
	var ips []netip.Addr
	err := list(&ips, netip.ParseAddr)(text)
	if err != nil || len(ips) > 2 {
		return errors.New("write an IP address such as 203.0.113.7, or one IPv4 and one IPv6 address")
	}
	ips = append(ips, netip.Addr{}, netip.Addr{})
	o.config.PublicIP, o.config.PublicIPv6 = ips[0], ips[1]
	return nil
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
				err = fmt.Errorf("-%s is %d; give 1 or more, or leave it out for the default", set.Name, limit)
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
		value = strings.TrimSpace(value)
		if value != "" && !given[each.Name] {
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
