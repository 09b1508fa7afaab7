package main

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/instep-netcode/instep/tests/codecs/messages"
)

var (
	rangeOption = regexp.MustCompile(`range=(-?\d+)\.\.(\d+)`)
	bitsOption  = regexp.MustCompile(`bits=(\d+)`)

	// The lengths that the workload states. Any other is random, from 1 to 12 times its scale.
	lengths = map[string]int{"Items": 20, "Entities": 1000, "Cells": 4096, "Owners": 1, "Finalizers": 2, "Events": 2}
	scales  = map[string]int{"Text": 12, "Data": 150, "Title": 3, "Key": 2, "Value": 2, "UID": 3}
)

// sameName is off by default, because wire skips allocating a string that has not changed.
var sameName = flag.Bool("samename", false, "give every profile the same name")

func playerName(random *rand.Rand) string {
	if number := random.IntN(1000); !*sameName {
		return fmt.Sprintf("MrCool%03d", number)
	}
	return "MrCoolGuy"
}

// fill sets the field of the given name and tag to a random value within its range.
func fill(random *rand.Rand, v reflect.Value, name, tag string) {
	length := cmp.Or(lengths[name], 1+random.IntN(12*max(scales[name], 1)))
	switch p := v.Addr().Interface().(type) {
	case *messages.Quat:
		x, y, z, w := random.NormFloat64(), random.NormFloat64(), random.NormFloat64(), random.NormFloat64()
		norm := math.Sqrt(x*x + y*y + z*z + w*w)
		*p = messages.Quat{X: float32(x / norm), Y: float32(y / norm), Z: float32(z / norm), W: float32(w / norm)}
	case *messages.Profile:
		*p = messages.Profile{Level: 127, Name: playerName(random), Online: true}
	case *time.Time:
		*p = time.Unix(1_700_000_000+random.Int64N(1e8), random.Int64N(1e9)).UTC()
	case *messages.LogAppend:
		fillKind(random, v, tag, length)
		p.Kind, p.To, p.From, p.Term, p.LogTerm, p.Index, p.Commit = 3, 2, 1, 7, 7, p.Index%1e6, p.Commit%1e6
	case *messages.LogEntry:
		*p = messages.LogEntry{Term: 7, Index: random.Uint64N(1e6), Data: make([]byte, 16+random.IntN(200))}
	case *map[string]string:
		*p = map[string]string{}
		for i := range 1 + length/2 {
			var value string
			fill(random, reflect.ValueOf(&value).Elem(), "Value", "")
			(*p)["example.com/label"+strconv.Itoa(i)] = value
		}
	case *bool:
		*p = random.IntN(2) == 0
	case *string:
		for range length {
			*p += string(rune('a' + random.IntN(26)))
		}
		if name == "Name" {
			*p = playerName(random)
		}
	case *map[string]int32:
		*p = map[string]int32{}
		for i := range length {
			(*p)["counter"+strconv.Itoa(i)] = random.Int32N(1000)
		}
	default:
		fillKind(random, v, tag, length)
	}
	if action, ok := v.Addr().Interface().(*messages.Action); ok {
		action.Scheduled += action.HostFrame
	}
}

func fillKind(random *rand.Rand, v reflect.Value, tag string, length int) {
	low, high := 0.0, 1000.0
	if m := rangeOption.FindStringSubmatch(tag); m != nil {
		low, _ = strconv.ParseFloat(m[1], 64)
		high, _ = strconv.ParseFloat(m[2], 64)
	} else if m := bitsOption.FindStringSubmatch(tag); m != nil {
		bits, _ := strconv.Atoi(m[1])
		high = math.Ldexp(1, bits) - 1
	} else if tag == "" && (v.CanInt() || v.CanUint()) {
		v.Set(reflect.ValueOf(random.Uint64() >> 1).Convert(v.Type()))
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for f, field := range v.Fields() {
			fill(random, field, f.Name, f.Tag.Get("wire"))
		}
	case reflect.Pointer:
		if random.IntN(2) == 0 {
			v.Set(reflect.New(v.Type().Elem()))
			fill(random, v.Elem(), "", tag)
		}
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), length, length))
		}
		for i := range v.Len() {
			fill(random, v.Index(i), "", rangeOption.FindString(tag))
		}
	case reflect.Float32, reflect.Float64:
		v.SetFloat(low + random.Float64()*(high-low))
	default:
		v.Set(reflect.ValueOf(int64(low) + random.Int64N(int64(high-low)+1)).Convert(v.Type()))
	}
}

// toProto copies v to the field of a protobuf message that rivalgen made for it.
func toProto(message reflect.Value, name string, v reflect.Value) {
	field := message.FieldByName(name)
	switch {
	case v.Kind() == reflect.Struct:
		for f, part := range v.Fields() {
			toProto(message, name+f.Name, part)
		}
	case v.CanConvert(field.Type()):
		field.Set(v.Convert(field.Type()))
	default:
		for i := range v.Len() {
			element := reflect.New(field.Type().Elem().Elem())
			toProto(element.Elem(), "", v.Index(i))
			field.Set(reflect.Append(field, element))
		}
	}
}

// leavesOf lists the numbers and strings in the exported fields of v.
func leavesOf(v reflect.Value) (leaves []reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		return leavesOf(v.Elem())
	case reflect.Invalid: // behind a nil pointer
	case reflect.Struct:
		if at, ok := reflect.TypeAssert[time.Time](v); ok {
			return []reflect.Value{reflect.ValueOf(at.UnixNano())}
		}
		for f, field := range v.Fields() {
			if f.IsExported() {
				leaves = append(leaves, leavesOf(field)...)
			}
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			leaves = append(leaves, leavesOf(v.Index(i))...)
		}
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
		for _, key := range keys {
			leaves = append(leaves, key, v.MapIndex(key))
		}
	default:
		return []reflect.Value{v}
	}
	return leaves
}
