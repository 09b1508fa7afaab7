// Package sound makes the game's sounds in code, and plays them if it can.
package sound

import "math"

// Sound names a sound.
type Sound int

// The sounds.
const (
	Click Sound = iota
	Hit
	Bounce
	Count
	Go
	Goal
	Foul
	Chat
	Win
	Lose
	sounds
)

const sampleRate = 44100

// note is a sine with a fading overtone, which may glide in pitch as it dies away.
type note struct {
	start, length float64 // seconds
	hertz, glide  float64 // glide is the change of pitch by the end, in octaves
	bright        float64 // strength of the overtone
}

var scores = [sounds][]note{
	Click:  {{0, 0.05, 900, 0, 0.2}},
	Hit:    {{0, 0.09, 760, -0.8, 1.5}, {0, 0.12, 190, -0.5, 0}},
	Bounce: {{0, 0.08, 330, -0.5, 0.9}},
	Count:  {{0, 0.22, 523, 0, 0.3}},
	Go:     {{0, 0.5, 1047, 0, 0.3}, {0, 0.5, 784, 0, 0}},
	Goal:   {{0, 0.35, 130, -1.2, 1}, {0.05, 0.3, 523, 0, 0.6}, {0.14, 0.3, 659, 0, 0.6}, {0.23, 0.7, 784, 0, 0.6}},
	Foul:   {{0, 0.25, 196, 0, 2.5}, {0.18, 0.45, 147, 0, 2.5}},
	Chat:   {{0, 0.1, 880, 0, 0}, {0.07, 0.18, 1319, 0, 0}},
	Win:    {{0.5, 0.3, 523, 0, 0.6}, {0.65, 0.3, 659, 0, 0.6}, {0.8, 0.3, 784, 0, 0.6}, {0.95, 1.3, 1047, 0, 0.6}, {0.95, 1.3, 659, 0, 0.3}},
	Lose:   {{0.5, 0.4, 392, 0, 0.4}, {0.75, 0.4, 349, 0, 0.4}, {1, 1.2, 311, -0.1, 0.4}},
}

// samples returns the sound in mono, within -1..1.
func (s Sound) samples() []float32 {
	var length float64
	for _, n := range scores[s] {
		length = max(length, n.start+n.length)
	}
	out := make([]float32, int(length*sampleRate)+2)
	for _, n := range scores[s] {
		var phase float64
		count := int(n.length * sampleRate)
		for i := range count {
			age := float64(i) / float64(count)
			phase += 2 * math.Pi * n.hertz * math.Exp2(n.glide*age) / sampleRate
			left := (1 - age) * (1 - age)
			attack := min(float64(i)/40, 1) // a sudden start would click
			out[int(n.start*sampleRate)+i] += float32(0.28 * attack * left * math.Sin(phase+n.bright*left*math.Sin(3*phase)))
		}
	}
	return out
}
