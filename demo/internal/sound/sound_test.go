package sound

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEverySoundIsAudibleAndNeitherClipsNorClicks(t *testing.T) {
	for s := range sounds {
		samples := s.samples()
		peak := max(slices.Max(samples), -slices.Min(samples))
		assert.Greater(t, peak, float32(0.1), "sound %d", s)
		assert.Less(t, peak, float32(1), "sound %d", s)
		assert.InDelta(t, 0, samples[0], 0.001, "sound %d", s)
		assert.InDelta(t, 0, samples[len(samples)-4], 0.001, "sound %d", s)
	}
}
