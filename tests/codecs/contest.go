package main

import (
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/instep-netcode/instep/wire"
)

// samples is how many different values of a message are encoded in turn.
const samples = 16

var codecNames = [...]string{"msgp", "vtprotobuf", "benc", "wiregen", "wire, no set-up"}

const generated, noSetUp = 3, 4

// An entrant is one codec with the samples of one message.
type entrant struct {
	encoded [][]byte
	run     func(rounds int) error                  // encodes and decodes that many samples
	leaves  func() (sent, received []reflect.Value) // of the first sample, and of the last decoded
	rounded bool
}

func (e entrant) meanBytes() (mean float64) {
	for _, data := range e.encoded {
		mean += float64(len(data)) / samples
	}
	return mean
}

// A contest has a zero entrant for each codec that takes no part.
type contest [len(codecNames)]entrant

func (c *contest) entered() (codecs []int) {
	for i := range c {
		if c[i].run != nil {
			codecs = append(codecs, i)
		}
	}
	return codecs
}

var contests = map[reflect.Type]func() contest{}

// A loop encodes samples into buf and, if it is given their encodings, decodes those into out.
type loop[T any] func(in []T, encoded [][]byte, out *T, buf []byte, rounds int) ([]byte, error)

type loops[T, Generated, Proto any] struct {
	generated  loop[Generated]
	msgp, benc loop[T]
	vtprotobuf loop[Proto]
}

// register enters the message T. Generated is T with wiregen's code.
func register[T, Generated, Proto any](code loops[T, Generated, Proto]) {
	contests[reflect.TypeFor[T]()] = func() contest {
		plain, withCode := sampleValues[T, Generated](rand.New(rand.NewPCG(1, 1)))
		protos := make([]Proto, samples)
		for i := range plain {
			toProto(reflect.ValueOf(&protos[i]).Elem(), "", reflect.ValueOf(plain[i]))
		}
		return contest{
			enter(plain, code.msgp, false), enter(protos, code.vtprotobuf, false), enter(plain, code.benc, false),
			enter(withCode, code.generated, true), enter(plain, throughFunctions[T], true),
		}
	}
}

func sampleValues[T, Generated any](random *rand.Rand) (plain []T, withCode []Generated) {
	plain, withCode = make([]T, samples), make([]Generated, samples)
	for i := range plain {
		v := reflect.ValueOf(&plain[i]).Elem()
		fill(random, v, "", "")
		withCode[i] = v.Convert(reflect.TypeFor[Generated]()).Interface().(Generated)
	}
	return plain, withCode
}

func enter[T any](in []T, run loop[T], rounded bool) entrant {
	out, buf := new(T), make([]byte, 1<<17)
	var encoded [][]byte
	for i := range in {
		data, err := run(in[i:], nil, out, buf, 1)
		must(err)
		encoded = append(encoded, slices.Clone(data))
	}
	return entrant{
		encoded: encoded,
		run:     func(rounds int) error { _, err := run(in, encoded, out, buf, rounds); return err },
		leaves: func() (sent, received []reflect.Value) {
			return leavesOf(reflect.ValueOf(&in[0])), leavesOf(reflect.ValueOf(out))
		},
		rounded: rounded,
	}
}

func throughFunctions[T any](in []T, encoded [][]byte, out *T, buf []byte, rounds int) (data []byte, err error) {
	for i := 0; i < rounds && err == nil; i++ {
		if data, err = wire.Append(buf[:0], &in[i%samples]); err == nil && encoded != nil {
			err = wire.Unmarshal(encoded[i%samples], out)
		}
	}
	return data, err
}
