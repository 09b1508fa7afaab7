//go:build unix

package netcode_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/signaling"
	"github.com/instep-netcode/instep/signaling/server"
)

// hostRooms starts a server on loopback and dedicated hosts of 128 seats on it, each with the usual loop.
func hostRooms(b *testing.B, count int) (hosts []*match) {
	rooms, err := server.New(server.Config{})
	require.NoError(b, err)
	web := httptest.NewServer(rooms)
	var loops sync.WaitGroup
	b.Cleanup(func() {
		loops.Wait() // the benchmark's context has ended
		rooms.Close()
		web.Close()
	})
	for i := range count {
		host, err := netcode.Join[world, keys](b.Context(), web.URL, &world{}, options(netcode.Options{Dedicated: true, Seats: 128, Secret: fmt.Sprint(i)}))
		require.NoError(b, err)
		hosts = append(hosts, host)
		loops.Go(func() {
			defer host.Close()
			for _, err := host.Update(); err == nil; _, err = host.Update() {
				time.Sleep(host.UntilDue())
			}
		})
	}
	for _, host := range hosts {
		require.Eventually(b, func() bool { return host.Phase() == lockstep.InLobby }, time.Minute, 5*time.Millisecond)
	}
	return hosts
}

func usage(b *testing.B) (cpu time.Duration, heap uint64) {
	var used syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano()), memory.HeapAlloc + memory.StackInuse
}

// The figures include the server's share, since it runs in this process.
func BenchmarkEmptyDedicatedRooms(b *testing.B) {
	for _, rooms := range []int{1, 500} {
		b.Run(fmt.Sprint(rooms), func(b *testing.B) {
			runtime.GC()
			_, empty := usage(b)
			hostRooms(b, rooms)
			runtime.GC()
			before, full := usage(b)
			for b.Loop() {
				time.Sleep(10 * time.Second)
			}
			after, _ := usage(b)
			b.ReportMetric(100*(after-before).Seconds()/b.Elapsed().Seconds(), "%core")
			b.ReportMetric(float64(full-empty)/1024/float64(rooms), "KiB/room")
		})
	}
}

func BenchmarkStatusOfTheLargestRoom(b *testing.B) {
	host := hostRooms(b, 1)[0]
	for i := range 128 + 256 {
		guest, err := signaling.Dial(context.Background(), host.Status().Room.URL, signaling.Options{Name: "guest", Spectator: i >= 128})
		require.NoError(b, err)
		defer guest.Close()
	}
	b.ReportAllocs()
	for b.Loop() {
		host.Status()
	}
}
