package main

import (
	"math/rand/v2"
	"reflect"

	"github.com/tinylib/msgp/msgp"

	"github.com/instep-netcode/instep/tests/codecs/messages"
	"github.com/instep-netcode/instep/wire"
)

// These have generated code, and their originals have none.
type wireLogAppend messages.LogAppend
type wireMetricBatch messages.MetricBatch
type wireResource messages.Resource
type wireFileIndex messages.FileIndex
type wireSpan messages.Span

func init() {
	registerProgram[messages.LogAppend, wireLogAppend]()
	registerProgram[messages.MetricBatch, wireMetricBatch]()
	registerProgram[messages.Resource, wireResource]()
	registerProgram[messages.FileIndex, wireFileIndex]()
	registerProgram[messages.Span, wireSpan]()
}

type msgpPointer[T any] interface {
	*T
	msgp.Marshaler
	msgp.Unmarshaler
}

// registerProgram enters a message for msgp and wire alone.
func registerProgram[T, Generated any, P msgpPointer[T]]() {
	contests[reflect.TypeFor[T]()] = func() contest {
		plain, withCode := sampleValues[T, Generated](rand.New(rand.NewPCG(1, 1)))
		codec, err := wire.CodecFor[Generated]()
		must(err)
		return contest{
			0: enter(plain, throughMethods(
				func(buf []byte, v *T) ([]byte, error) { return P(v).MarshalMsg(buf) },
				func(data []byte, v *T) error {
					_, err := P(v).UnmarshalMsg(data)
					return err
				}), false),
			generated: enter(withCode, throughMethods(codec.Append, codec.Unmarshal), false),
			noSetUp:   enter(plain, throughFunctions[T], false),
		}
	}
}

func throughMethods[T any](encode func([]byte, *T) ([]byte, error), decode func([]byte, *T) error) loop[T] {
	return func(in []T, encoded [][]byte, out *T, buf []byte, rounds int) (data []byte, err error) {
		for i := 0; i < rounds && err == nil; i++ {
			data, err = encode(buf[:0], &in[i%samples])
			if err == nil && encoded != nil {
				err = decode(encoded[i%samples], out)
			}
		}
		return data, err
	}
}
