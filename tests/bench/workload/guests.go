package workload

import (
	"fmt"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
)

// A GuestResult gives the figures of one guest, averaged over the players who were guests at the start and the end.
type GuestResult struct {
	Count      float64 `json:"count"`
	Bytes      float64 `json:"bytes_per_s"`
	Messages   float64 `json:"messages_per_s"`
	BytesIn    float64 `json:"bytes_in_per_s"`
	MessagesIn float64 `json:"messages_in_per_s"`
	Late       float64 `json:"late_percent"`    // of actions, those that landed after the frame that was asked for
	Rollback   float64 `json:"median_rollback"` // in frames run again
	Delay      float64 `json:"delay_frames"`    // that it had chosen by the end

	HostMicros float64 `json:"host_us_per_frame,omitzero"` // a dedicated host's engine's; the one figure that is a time
	Return     float64 `json:"return_s,omitzero"`          // from a member's death until the last of its guests plays again
}

func (g GuestResult) String() string {
	text := fmt.Sprintf("%.0f guests: out bytes/s %.1f  messages/s %.2f  in bytes/s %.1f  messages/s %.2f  late %.2f%%  median rollback %.1f  delay %.2f",
		g.Count, g.Bytes, g.Messages, g.BytesIn, g.MessagesIn, g.Late, g.Rollback, g.Delay)
	if g.HostMicros > 0 {
		text += fmt.Sprintf("  host µs/frame %.1f", g.HostMicros)
	}
	if g.Return > 0 {
		text += fmt.Sprintf("  back in %.2f s", g.Return)
	}
	return text
}

func (g *GuestResult) figures() []*float64 {
	return []*float64{&g.Count, &g.Bytes, &g.Messages, &g.BytesIn, &g.MessagesIn, &g.Late, &g.Rollback, &g.Delay, &g.HostMicros, &g.Return}
}

func (m *match[I]) guestResult() GuestResult {
	var results []Result
	for _, p := range m.measured() {
		if !p.start.isGuest || !p.end.isGuest {
			continue
		}
		r := p.result(m.Config.FrameRate)
		results = append(results, Result{Guests: GuestResult{
			Bytes: r.Bytes, Messages: r.Messages, BytesIn: r.BytesIn, MessagesIn: r.MessagesIn,
			Late:     100 * float64(p.end.late-p.start.late) / float64(max(1, p.end.actions-p.start.actions)),
			Rollback: float64(median(p.rollbacks[:])), Delay: float64(p.end.delay),
		}})
	}
	result := mean(results).Guests
	result.Count = float64(len(results))
	if m.death != nil {
		result.Return = m.death.longest.Seconds()
	}
	return result
}

// median takes how often each value occurred.
func median(counts []int) int {
	total := 0
	for _, count := range counts {
		total += count
	}
	seen := 0
	for value, count := range counts {
		seen += count
		if 2*seen >= total {
			return value
		}
	}
	return 0
}

// spoilLink puts the last guest on the bad link, and returns that guest, or nil if there is none.
func (m *match[I]) spoilLink() *player[I] {
	for _, p := range slices.Backward(m.players) {
		if p.Status().Feeder == 0 {
			continue
		}
		m.setLinks(p, *m.BadLink)
		// Silence may suspend a guest, which then hears no Reset.
		p.isLeftOut, p.witness.reset = true, true
		return p
	}
	return nil
}

func (m *match[I]) setLinks(p *player[I], link netsim.Conditions) {
	for _, other := range m.room.Peers {
		if other != p.Peer {
			m.room.SetLink(other, p.Peer, link)
		}
	}
}

// A death follows the guests of a member that has stopped, until each has had an action confirmed through another.
type death[I input[I]] struct {
	of      *player[I]
	at      time.Duration
	orphans map[*player[I]]int // each one's confirmed actions when it last had the dead gateway
	longest time.Duration
}

// kill stops the first member that has guests. Each of them presses a key at that moment.
func (m *match[I]) kill() {
	guestsOf := map[lockstep.PeerID][]*player[I]{}
	for _, p := range m.measured() {
		feeder := p.Status().Feeder
		guestsOf[feeder] = append(guestsOf[feeder], p)
	}
	i := slices.IndexFunc(m.players, func(p *player[I]) bool { return len(guestsOf[p.Config.Self]) > 0 })
	if m.err != nil || i < 0 {
		return
	}
	victim := m.players[i]
	victim.Freeze()
	victim.isLeftOut = true
	victim.witness.forget(victim.confirmed - m.Config.FrameRate)
	m.death = &death[I]{of: victim, at: m.room.Now(), orphans: map[*player[I]]int{}}
	for _, p := range guestsOf[victim.Config.Self] {
		m.death.orphans[p] = p.Stats().Actions
		script := p.script
		p.script = func(frame int) fields {
			held := script(frame)
			held[0] ^= 1
			return held
		}
	}
	m.until("play again", func(p *player[I]) bool {
		_, isOrphan := m.death.orphans[p]
		return !isOrphan
	})
}

// isOf may be called on a nil death, and so may note.
func (d *death[I]) isOf(p *player[I]) bool { return d != nil && d.of == p }

func (d *death[I]) note(p *player[I], now time.Duration) {
	if d == nil {
		return
	}
	before, isOrphan := d.orphans[p]
	switch {
	case !isOrphan:
	case p.Status().Feeder == d.of.Config.Self:
		d.orphans[p] = p.Stats().Actions
	case p.Phase() == lockstep.Running && p.Stats().Actions > before:
		delete(d.orphans, p)
		d.longest = now - d.at
	}
}
