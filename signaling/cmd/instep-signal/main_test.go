//go:build !js

package main

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"flag"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/signaling"
)

func environment(pairs ...string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		for _, pair := range pairs {
			if value, ok := strings.CutPrefix(pair, name+"="); ok {
				return value, true
			}
		}
		return "", false
	}
}

// start runs the command on loopback until ctx ends, and returns where it listens.
func start(ctx context.Context, t *testing.T, args ...string) (at struct{ URL, Metrics string }, ended <-chan error) {
	logs, writer := io.Pipe()
	result := make(chan error, 1)
	go func() {
		result <- run(ctx, append(args, "-listen", "127.0.0.1:0", "-log-json"), environment(), writer)
		writer.Close()
	}()
	require.NoError(t, json.NewDecoder(logs).Decode(&at))
	go func() { _, _ = io.Copy(io.Discard, logs) }()
	return at, result
}

func get(t *testing.T, url string) (status int, body string) {
	response, err := http.Get("http" + strings.TrimPrefix(url, "ws"))
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

func TestServesAndDrains(t *testing.T) {
	ctx, terminate := context.WithCancel(t.Context())
	defer terminate()
	at, ended := start(ctx, t, "-drain", "1h", "-metrics", "127.0.0.1:0")
	url := at.URL
	client, err := signaling.Dial(t.Context(), url+"metrics?create", signaling.Options{})
	require.NoError(t, err)
	defer client.Close()
	assert.Len(t, client.ICEServers(), 2, "STUN and TURN are on by default")
	_, err = signaling.Dial(t.Context(), url+"typo", signaling.Options{})
	require.ErrorIs(t, err, signaling.ErrNoRoom)

	status, _ := get(t, url+"healthz")
	assert.Equal(t, http.StatusOK, status)
	_, public := get(t, url+"metrics")
	assert.NotContains(t, public, "instep_")
	_, metrics := get(t, "ws://"+at.Metrics+"/metrics")
	for _, line := range []string{"instep_rooms 1", `instep_refusals_total{code="no_room"} 1`, `instep_dropped_total{reason="over_rate"} 0`} {
		assert.Contains(t, metrics, "\n"+line+"\n")
	}

	terminate()
	for status == http.StatusOK {
		status, _ = get(t, url+"healthz")
	}
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Empty(t, ended)
	client.Close()
	assert.NoError(t, <-ended)
}

func writeCertificate(t *testing.T, dir string, serial int64, life time.Duration) *x509.CertPool {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(serial), NotAfter: time.Now().Add(life), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	certificate, err := x509.CreateCertificate(nil, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	roots := x509.NewCertPool()
	for name, block := range map[string]*pem.Block{"cert": {Type: "CERTIFICATE", Bytes: certificate}, "key": {Type: "PRIVATE KEY", Bytes: key}} {
		text := pem.EncodeToMemory(block)
		roots.AppendCertsFromPEM(text)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
		require.NoError(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Unix(serial, 0)))
	}
	return roots
}

func TestTLSFollowsItsFiles(t *testing.T) {
	dir := t.TempDir()
	roots := writeCertificate(t, dir, 1, time.Hour)
	at, _ := start(t.Context(), t, "-tls-cert", filepath.Join(dir, "cert"), "-tls-key", filepath.Join(dir, "key"))
	url := at.URL
	assert.Equal(t, "off", at.Metrics)
	require.True(t, strings.HasPrefix(url, "wss://"))
	enter := func() {
		dialer := tls.Dialer{Config: &tls.Config{RootCAs: roots}}
		client, err := signaling.Dial(t.Context(), "ws"+url[3:], signaling.Options{DialContext: dialer.DialContext})
		require.NoError(t, err)
		client.Close()
	}
	enter()
	roots = writeCertificate(t, dir, 2, time.Hour)
	enter()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cert"), []byte("half written"), 0o600))
	enter()
}

func TestExpiredCertificateStopsTheStart(t *testing.T) {
	dir := t.TempDir()
	writeCertificate(t, dir, 1, -time.Hour)
	_, err := reloadingTLS(filepath.Join(dir, "cert"), filepath.Join(dir, "key"), nil)
	assert.ErrorContains(t, err, "expired")
}

func TestStrangersCannotFillTheLog(t *testing.T) {
	var logged strings.Builder
	web, err := newWebServer(new(options), new(options).logger(&logged))
	require.NoError(t, err)
	web.ErrorLog.Print("http: TLS handshake error from 192.0.2.1:1: EOF")
	assert.Empty(t, logged.String())
	web.ErrorLog.Print("http: Accept error: too many open files")
	assert.Contains(t, logged.String(), "too many open files")
}

func TestFlagsWinOverTheEnvironment(t *testing.T) {
	o, err := parseOptions([]string{"-listen", ":1", "-origins", "a.test, b.test"}, environment(
		"INSTEP_LISTEN=:2", "INSTEP_ORIGINS=c.test", "INSTEP_MAX_ROOMS= 7\r", "INSTEP_RELAY_PORTS=50000 - 50100",
		"INSTEP_TRUSTED_PROXIES=10.0.0.1,fd00::/8", "INSTEP_DRAIN=", "INSTEP_LOG_LEVEL=Debug",
		"INSTEP_PUBLIC_IP=203.0.113.7, 2001:db8::7",
	), io.Discard)
	require.NoError(t, err)
	assert.Equal(t, ":1", o.config.UDP)
	assert.Equal(t, []string{"a.test", "b.test"}, o.config.Origins)
	assert.Equal(t, "203.0.113.7", o.config.PublicIP.String())
	assert.Equal(t, "2001:db8::7", o.config.PublicIPv6.String())
	assert.Equal(t, 7, o.config.Limits.Rooms)
	assert.Equal(t, [2]uint16{50000, 50100}, o.config.RelayPorts)
	assert.Equal(t, []netip.Prefix{netip.MustParsePrefix("10.0.0.1/32"), netip.MustParsePrefix("fd00::/8")}, o.config.TrustedProxies)
}

func TestServesASiteBesideItsRooms(t *testing.T) {
	site := filepath.Join(t.TempDir(), "site")
	require.NoError(t, os.Mkdir(site, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(site, "index.html"), []byte("the game"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(site, "..", "secret.txt"), []byte("hunter2"), 0o600))
	ctx, terminate := context.WithCancel(t.Context())
	defer terminate()
	at, ended := start(ctx, t, "-site", site, "-drain", "0")

	_, body := get(t, at.URL)
	assert.Equal(t, "the game", body)
	_, body = get(t, at.URL+"../secret.txt")
	assert.NotContains(t, body, "hunter2")
	client, err := signaling.Dial(t.Context(), at.URL+"ROOM?create", signaling.Options{})
	require.NoError(t, err)
	client.Close()
	terminate()
	assert.NoError(t, <-ended)
}

func TestBadOptionsNameTheCure(t *testing.T) {
	env := environment("INSTEP_LISTEN=127.0.0.1:0")
	ctx, cancel := context.WithCancel(t.Context())
	cancel() // so that a server which should not have started stops
	for args, hint := range map[string]string{
		"-port 1": "-h lists", "serve": "-h lists", "-listen 8080": "such as :8080", "-tls-cert x": "both", "-tls-cert x -tls-key y": "PEM",
		"-relay-ports 1-2x": "49152-65535", "-trusted-proxies nginx": "10.0.0.0/8", "-secret hunter2": "at least 16",
		"-nats nats://me:hunter2@127.0.0.1:port": "nats://host:4222",
		"-nats-creds file":                       "needs -nats", "-max-rooms 0": "-max-rooms is 0", "-relay-rate -1": "-relay-rate is -1",
		"-site .": "instep web", "-drain -1s": "-drain", "-relay-ports 0-0": "49152-65535",
		"-metrics 9090": "such as 127.0.0.1:9090", "-relay-rate 10": "bytes a second", "-relay-rate-total 0": "-relay-rate-total is 0",
		"-trusted-proxies 127.0.0.1": "-udp :3478", "-public-ip 203.0.113.7": "-udp :3478", "-public-ip example.com": "203.0.113.7",
		"-udp off -public-ip 192.0.2.1,192.0.2.2": "one IPv6", "-udp off -public-ip fe80::1": "nobody can reach",
		"-udp off -trusted-proxies 0.0.0.0/0": "only your proxies", "-relay-allow ::ffff:10.0.0.0/104": "match no address",
		"-origins a.test;b.test": "commas", "-ice 'turn:a.test' -ice-secret x": "turn:example.com",
	} {
		err := run(ctx, strings.Fields(args), env, io.Discard)
		require.ErrorContains(t, err, hint, args)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	assert.ErrorContains(t, run(t.Context(), nil, environment("INSTEP_DRAIN=soon"), io.Discard), "INSTEP_DRAIN")
	_, err := parseOptions(nil, environment("INSTEP_MAX_ROOMS=0"), io.Discard)
	assert.ErrorContains(t, err, "-max-rooms is 0")
}

func TestManualListsEveryFlag(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/deploy.md")
	require.NoError(t, err)
	new(options).flags().VisitAll(func(f *flag.Flag) {
		assert.True(t, strings.Contains(string(manual), "`-"+f.Name+"`"), f.Name)
	})
}
