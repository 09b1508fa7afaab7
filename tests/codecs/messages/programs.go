package messages

import (
	"reflect"
	"time"
)

//go:generate go tool msgp -io=false -tests=false -o programs_gen.go
//msgp:tuple LogAppend LogEntry MetricBatch Series Label Sample Resource Owner FileIndex Block Span Attribute SpanEvent

// Programs is messages modelled on those of widely used Go programs. They have no tags.
var Programs = []reflect.Type{
	reflect.TypeFor[LogAppend](), reflect.TypeFor[MetricBatch](), reflect.TypeFor[Resource](),
	reflect.TypeFor[FileIndex](), reflect.TypeFor[Span](),
}

// LogAppend is like what a leader in etcd's raft sends a follower.
type LogAppend struct {
	Kind                                   int32
	To, From, Term, LogTerm, Index, Commit uint64
	Reject                                 bool
	Entries                                []LogEntry
}

type LogEntry struct {
	Term, Index uint64
	Kind        int32
	Data        []byte
}

// MetricBatch is like a remote write of Prometheus.
type MetricBatch struct{ Series []Series }

type Series struct {
	Labels  []Label
	Samples []Sample
}

type Label struct{ Name, Value string }

type Sample struct {
	Value     float64
	Timestamp int64
}

// Resource is like the metadata of an object in Kubernetes.
type Resource struct {
	Name, Namespace, UID string
	Generation           int64
	Created              time.Time
	GraceSeconds         *int64
	Labels, Annotations  map[string]string
	Owners               []Owner
	Finalizers           []string
}

type Owner struct {
	Kind, Name string
	Controller *bool
}

// FileIndex is like what Syncthing announces of a file.
type FileIndex struct {
	Name             string
	Size, Modified   int64
	Permissions      uint32
	Deleted, Invalid bool
	Blocks           []Block
}

type Block struct {
	Offset int64
	Size   int32
	Hash   [32]byte
}

// Span is like one of OpenTelemetry's.
type Span struct {
	Trace      [16]byte
	ID, Parent [8]byte
	Name       string
	Start, End time.Time
	Attributes []Attribute
	Events     []SpanEvent
}

type Attribute struct {
	Key    string
	Text   *string
	Number *int64
}

type SpanEvent struct {
	Name string
	At   time.Time
}
