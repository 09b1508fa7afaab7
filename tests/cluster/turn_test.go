package cluster_test

import (
	"net"
	"testing"
	"time"

	"github.com/pion/logging"
	"github.com/pion/stun/v4"
	"github.com/pion/turn/v5"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/signaling"
)

// allocate uses the TURN of the instance that the member reached.
func allocate(t *testing.T, member *signaling.Client) net.PacketConn {
	ice := member.ICEServers()[1]
	uri, err := stun.ParseURI(ice.URLs[0])
	require.NoError(t, err)
	socket, err := net.ListenPacket("udp4", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { socket.Close() })
	client, err := turn.NewClient(&turn.ClientConfig{
		TURNServerAddr: (&net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: uri.Port}).String(), Conn: socket,
		Username: ice.Username, Password: ice.Credential, LoggerFactory: &logging.DefaultLoggerFactory{},
	})
	require.NoError(t, err)
	require.NoError(t, client.Listen())
	t.Cleanup(client.Close)
	relayed, err := client.Allocate()
	require.NoError(t, err)
	t.Cleanup(func() { relayed.Close() })
	return relayed
}

func TestTURNCrossesInstancesBetweenMembersWhoHaveSignaled(t *testing.T) {
	c := startCluster(t)
	owner := c.join(serverURL, options{Players: 3}, 0)
	ann, bo := c.join(owner.URL(), options{}, 1), c.join(owner.URL(), options{}, 2)
	a, b := allocate(t, ann), allocate(t, bo)
	send := func(from, to net.PacketConn) {
		_, err := from.WriteTo([]byte("hello"), to.LocalAddr())
		require.NoError(t, err)
	}
	send(a, b)
	eventually(t, "the packet is dropped", func() bool {
		return c.instances[1].metric(t, `dropped_total\{reason="turn_forbidden"\}`) == 1
	})

	require.NoError(t, ann.Signal(bo.ID(), []byte("offer")))
	require.NoError(t, bo.Signal(ann.ID(), []byte("answer")))
	eventually(t, "a packet arrives", func() bool {
		send(b, a) // which gives a its permission
		send(a, b)
		require.NoError(t, b.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
		_, _, err := b.ReadFrom(make([]byte, 100))
		return err == nil
	})
}
