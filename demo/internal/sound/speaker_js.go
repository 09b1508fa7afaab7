package sound

import "syscall/js"

// Speaker plays through Web Audio, which mixes off the game's thread.
type Speaker struct {
	context js.Value
	buffers [sounds]js.Value
}

// NewSpeaker returns a speaker, which wakes at the first key or touch, as browsers require.
func NewSpeaker() *Speaker {
	s := &Speaker{}
	wake := js.FuncOf(func(js.Value, []js.Value) any {
		if audio := js.Global().Get("AudioContext"); s.context.Truthy() {
			s.context.Call("resume")
		} else if audio.Truthy() {
			s.context = audio.New()
		}
		return nil
	})
	js.Global().Call("addEventListener", "pointerup", wake, true)
	js.Global().Call("addEventListener", "keydown", wake, true)
	// Firefox does not let a hidden tab rest while its audio is running, even in silence.
	document := js.Global().Get("document")
	document.Call("addEventListener", "visibilitychange", js.FuncOf(func(js.Value, []js.Value) any {
		switch {
		case !s.context.Truthy():
		case document.Get("hidden").Bool():
			s.context.Call("suspend")
		default:
			s.context.Call("resume")
		}
		return nil
	}))
	return s
}

// Play starts a sound, at a volume from 0 to 1.
func (s *Speaker) Play(sound Sound, volume float64) {
	if !s.context.Truthy() || s.context.Get("state").String() != "running" {
		return
	}
	if !s.buffers[sound].Truthy() {
		pcm := sound.pcm()
		s.buffers[sound] = s.context.Call("createBuffer", 1, len(pcm)/4, sampleRate)
		channel := s.buffers[sound].Call("getChannelData", 0)
		js.CopyBytesToJS(js.Global().Get("Uint8Array").New(channel.Get("buffer")), pcm)
	}
	source, gain := s.context.Call("createBufferSource"), s.context.Call("createGain")
	source.Set("buffer", s.buffers[sound])
	gain.Get("gain").Set("value", volume)
	source.Call("connect", gain).Call("connect", s.context.Get("destination"))
	source.Call("start")
}
