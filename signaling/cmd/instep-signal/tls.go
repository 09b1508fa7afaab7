//go:build !js

package main

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"
)

// reloadingTLS serves the certificate in the files, and picks up its renewal
// without a restart.
func reloadingTLS(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	changed := func() (times [2]time.Time) {
		for i, file := range []string{certFile, keyFile} {
			if info, err := os.Stat(file); err == nil {
				times[i] = info.ModTime()
			}
		}
		return times
	}
	var mu sync.Mutex
	seen := changed()
	current, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("-tls-cert and -tls-key must name a PEM certificate and its key: %w", err)
	}
	if ended := current.Leaf.NotAfter; time.Now().After(ended) {
		return nil, fmt.Errorf("the certificate in -tls-cert expired on %s, so every client would refuse it; renew it", ended.Format(time.DateOnly))
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if now := changed(); now != seen {
			seen = now
			if renewed, err := tls.LoadX509KeyPair(certFile, keyFile); err == nil {
				current = renewed
			} else {
				log.Warn("keeping the old certificate until the new files can be read", "error", err)
			}
		}
		certificate := current
		return &certificate, nil
	}}, nil
}
