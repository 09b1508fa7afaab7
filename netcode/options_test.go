package netcode

import (
	"log/slog"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/replay"
	"github.com/instep-netcode/instep/wire"
)

// setByTheMatch are the engine's options that a game does not choose, each with its source.
var setByTheMatch = map[string]string{
	"Self":     "the transport's Enter",
	"Create":   "the transport's Enter",
	"Recorder": "Options.Record",
	"Secret":   "derived from Options.Secret",
}

// sample returns a value of that type which is not zero.
func sample(t *testing.T, of reflect.Type) reflect.Value {
	for _, known := range []any{lockstep.FixedDelay(3), wire.NewRegistry(), slog.Default(), "text", true} {
		if value := reflect.ValueOf(known); value.Type().AssignableTo(of) {
			return value
		}
	}
	if of.Kind() == reflect.Slice {
		return reflect.MakeSlice(of, 1, 1)
	}
	seven := reflect.ValueOf(7)
	if !seven.CanConvert(of) {
		t.Fatalf("teach sample the type %v", of)
	}
	return seven.Convert(of)
}

func TestEveryEngineOptionHasACounterpart(t *testing.T) {
	for field := range reflect.TypeFor[lockstep.Config]().Fields() {
		if !field.IsExported() || setByTheMatch[field.Name] != "" {
			continue
		}
		var opts Options
		counterpart := reflect.ValueOf(&opts).Elem().FieldByName(field.Name)
		if !assert.True(t, counterpart.IsValid(), "lockstep.Config.%s has no counterpart in Options", field.Name) {
			continue
		}
		counterpart.Set(sample(t, field.Type))
		passed := reflect.ValueOf(opts.engine(nil)).FieldByName(field.Name)
		assert.Equal(t, counterpart.Interface(), passed.Interface(), "Options.%s does not reach the engine", field.Name)
	}
}

func TestRecorderAndSecretReachTheEngine(t *testing.T) {
	recorder := replay.NewRecorder(&strings.Builder{})
	config := Options{Secret: "mine"}.engine(recorder)
	assert.Same(t, recorder, config.Recorder)
	assert.NotEqual(t, config.Secret, Options{Secret: "yours"}.engine(nil).Secret)
}
