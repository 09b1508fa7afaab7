//go:build !js

package main

import (
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/instep-netcode/instep/signaling/server"
)

// serveMetrics answers GET /metrics until the server that it returns is closed.
// It is here so that a program that embeds the rooms need not link Prometheus.
func serveMetrics(listener net.Listener, rooms *server.Server) *http.Server {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{rooms}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	web := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	go func() { _ = web.Serve(listener) }() // players do not need it, and Prometheus reports its loss
	return web
}

type collector struct{ rooms *server.Server }

// Describe is empty, which makes the collector unchecked: some labels appear only with use.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	report := func(kind prometheus.ValueType, name, help string, value uint64, labels prometheus.Labels) {
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc("instep_"+name, help, nil, labels), kind, float64(value))
	}
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	stats := c.rooms.Stats()
	report(gauge, "connections", "Open WebSockets.", uint64(stats.Connections), nil)
	report(gauge, "rooms", "Rooms that live on this instance.", uint64(stats.Rooms), nil)
	report(gauge, "members", "Members of those rooms.", uint64(stats.Members), nil)
	report(gauge, "turn_allocations", "TURN allocations.", uint64(stats.Allocations), nil)
	report(counter, "signals_total", "Signals forwarded.", stats.Signals, nil)
	report(counter, "datagrams_total", "Datagrams relayed through WebSockets.", stats.Datagrams, nil)
	report(counter, "turn_bytes_total", "Bytes through TURN allocations, both ways.", stats.TURNBytes, nil)
	for reason, n := range stats.Dropped {
		report(counter, "dropped_total", "Signals, datagrams and TURN packets dropped.", n, prometheus.Labels{"reason": reason})
	}
	for code, n := range stats.Refusals {
		report(counter, "refusals_total", "Sockets refused.", n, prometheus.Labels{"code": string(code)})
	}
}
