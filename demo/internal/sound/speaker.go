//go:build desktop && !js

package sound

import (
	"bytes"
	"slices"
	"time"

	"github.com/ebitengine/oto/v3"
)

// Speaker plays through oto. Ebiten's own audio would stop the game on a machine with no sound device.
type Speaker struct {
	context *oto.Context
	ready   chan struct{} // nil without a device
	pcm     [sounds][]byte
	playing []*oto.Player // held so that they are not collected mid-sound
}

// NewSpeaker returns a speaker, which is silent if there is no sound device.
func NewSpeaker() *Speaker {
	s := &Speaker{}
	options := &oto.NewContextOptions{SampleRate: sampleRate, ChannelCount: 2, Format: oto.FormatFloat32LE, BufferSize: 30 * time.Millisecond}
	if context, ready, err := oto.NewContext(options); err == nil {
		s.context, s.ready = context, ready
	}
	for sound := range sounds {
		for sample := range slices.Chunk(sound.pcm(), 4) { // not every device takes mono
			s.pcm[sound] = append(append(s.pcm[sound], sample...), sample...)
		}
	}
	return s
}

// Play starts a sound, at a volume from 0 to 1.
func (s *Speaker) Play(sound Sound, volume float64) {
	select {
	case <-s.ready:
	default:
		return
	}
	if s.context.Err() != nil {
		return
	}
	player := s.context.NewPlayer(bytes.NewReader(s.pcm[sound]))
	player.SetVolume(volume)
	player.Play()
	s.playing = append(slices.DeleteFunc(s.playing, func(p *oto.Player) bool { return !p.IsPlaying() }), player)
}
