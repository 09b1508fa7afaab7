//go:build !js

package sound

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheChoiceOfSoundIsRemembered(t *testing.T) {
	for _, variable := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} {
		t.Setenv(variable, t.TempDir())
	}
	assert.False(t, WasMuted(), "on the first run")
	for _, muted := range []bool{false, true, true, false, false} {
		require.NoError(t, RememberMuted(muted))
		assert.Equal(t, muted, WasMuted())
	}
}
