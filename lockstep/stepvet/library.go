package stepvet

import (
	"go/types"
	"regexp"
	"slices"
)

// A rule covers the functions and variables of some packages. It matches names
// such as "Now" and "Timer.Reset".
type rule struct{ paths, names, except *regexp.Regexp }

func match(paths, names, except string) rule {
	whole := func(pattern string) *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")$") }
	return rule{whole(paths), whole(names), whole(except)}
}

func (r rule) covers(object types.Object) bool {
	if !r.paths.MatchString(pathOf(object)) {
		return false
	}
	name := shortName(object)
	return r.names.MatchString(name) && !r.except.MatchString(name)
}

const (
	ebiten = `github\.com/hajimehoshi/ebiten(/v2)?`
	// loggers are the well-known libraries for logs. Their source is not read.
	loggers = `(github\.com/(sirupsen/logrus|rs/zerolog|charmbracelet/log|golang/glog|go-logr/logr|go-kit/log|hashicorp/go-hclog|apex/log)` +
		`|go\.uber\.org/zap|k8s\.io/klog|golang\.org/x/exp/slog)(/.*)?`
	exported = `[A-Z]\w*(\.[A-Z]\w*)?`
)

var (
	logCalls        = match(`log(/slog)?|`+loggers, `.*`, ``)
	prints          = match(`fmt`, `Print.*`, ``)
	standardStreams = match(`os`, `Stdout|Stderr`, ``)
	// streamWrites are logs when they go to a standard stream.
	streamWrites = match(`fmt|io|os`, `Fprint.*|WriteString|File\.(Write|WriteString|Sync)`, ``)
	// constants are functions whose source looks hazardous, and whose results never change.
	constants = match(ebiten, `Image\.(Bounds|Size|ColorModel)`, ``)
	// zoneFree are the methods of a time that do not show its zone.
	zoneFree = match(`time`, `Time\.(UTC|In|Unix.*|Sub|Before|After|Equal|Compare|IsZero)`, ``)
)

// hazardous is searched in order, and the first rule that covers a name decides.
var hazardous = []struct {
	cause cause
	rule  rule
}{
	{logging, logCalls},
	{logging, prints},
	{logging, standardStreams},
	{mapOrder, match(`(golang\.org/x/exp/)?maps`, `Keys|Values|All`, ``)},
	{mapOrder, match(`reflect|sync`, `Value\.Map(Keys|Range)|Map\.Range`, ``)},
	{clock, match(`time`, `Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker`, ``)},
	{clock, match(`context`, `With(Timeout|Deadline).*`, ``)},
	{timeZone, match(`time`, `Local|Time\.Local|LoadLocation|Unix(Milli|Micro)?`, ``)},
	{randomness, match(`math/rand(/v2)?|golang\.org/x/exp/rand`, `\w+`, `New.*`)},
	{randomness, match(`crypto/rand`, `.*`, ``)},
	{randomness, match(`hash/maphash`, `MakeSeed|Bytes|String|Comparable|Hash\.Sum(64)?`, ``)},
	{concurrency, match(`sync|runtime`, `WaitGroup\.Go|NumCPU|GOMAXPROCS|NumGoroutine|SetFinalizer|AddCleanup`, ``)},
	{inputOutput, match(`os(/exec|/signal|/user)?|syscall(/js)?`, `.*`, `Exit|Is.*|Err.*|E[A-Z0-9]+|\w*(Error|Errno)\..*`)},
	{inputOutput, match(`net(/http)?`, `Dial.*|Listen.*|Lookup.*|Resolve.*|Get|Head|Post.*|Client\..*|\w*Conn\..*`, ``)},
	{inputOutput, match(`fmt|io/ioutil`, `Scan.*|(Read|Write|Temp)(File|Dir)`, ``)},
	// Reading pixels back gives what the graphics card made of them, so that is I/O.
	{drawing, match(ebiten+`(/ebitenutil|/vector|/colorm|/text(/v2)?)?`,
		`NewImage(FromImage|WithOptions)?|NewShader|(Image|Shader)\.[A-Z]\w*|(Draw|Stroke|Fill|DebugPrint)\w*`, `Image\.(At|RGBA64At|ReadPixels)`)},
	{inputOutput, match(ebiten+`(/audio|/inpututil|/ebitenutil)?`, exported, `(GeoM|ColorM|ColorScale|Key)\..*`)},
	{unstableSort, match(`(golang\.org/x/exp/)?slices`, `SortFunc|SortedFunc`, ``)},
	{unstableSort, match(`sort`, `Sort|Slice`, ``)},
	{inexactMath, match(`math`, `A?(?i:sin|cos|tan)h?|Atan2|Sincos|Exp(2|m1)?|Log(2|10|1p)?|Pow|Hypot|Cbrt|Erfc?(inv)?|Gamma|Lgamma|[JY][01n]`, ``)},
	{inexactMath, match(`math/cmplx`, `.*`, `Conj|Inf|NaN|Is.*`)},
	{inexactMath, match(`math/rand(/v2)?`, `Rand\.(Norm|Exp)Float64|Zipf\.Uint64`, ``)},
}

// causeOf returns zero for a function or variable that no rule covers.
func causeOf(object types.Object) cause {
	for _, h := range hazardous {
		if h.rule.covers(object) {
			return h.cause
		}
	}
	return 0
}

// writers change what their receiver, or else their first argument, refers to.
var writers = []rule{
	match(`math/rand(/v2)?`, `\w+\.\w+`, `.*\.(Marshal|Append)Binary`),
	match(`sync/atomic`, `.*`, `(\w+\.)?Load.*`),
	match(`sync`, `Map\..*`, `Map\.(Load|Range)`),
	match(`bytes|strings|bufio`, `(Buffer|Builder|Reader|Writer)\.(Write.*|Read.*|Reset|Next|Truncate|Seek)`, ``),
	match(`container/(list|heap)`, `(List\.)?(Init|Push.*|Pop|Insert.*|Move.*|Remove|Fix)`, ``),
	match(`sort`, `Sort|Stable|Slice|SliceStable|Ints|Strings|Float64s`, ``),
	match(`slices`, `Sort(Func|StableFunc)?|Reverse|Delete.*|Insert|Replace|Compact.*`, ``),
	match(`maps`, `Copy|Insert|DeleteFunc`, ``),
	match(`fmt`, `Fprint.*`, ``),
}

// readers change nothing, unless they are also writers.
var readers = []rule{
	match(`math(/bits|/cmplx)?|strings|bytes|strconv|unicode(/utf8|/utf16)?|cmp|errors|slices|maps|image(/color)?|time|path|reflect`, `.*`, `Value\.Set.*|Copy`),
	match(`fmt`, `Sprint.*|Errorf`, ``),
	match(enginePath, `Frame\..*`, `Frame\.(Emit|End)`),
}

var (
	onceRule = match(`sync`, `Once\.Do|Once(Func|Value|Values)`, ``)
	// valueSorts leave no trace of the order in which their elements came.
	valueSorts   = match(`sort|(golang\.org/x/exp/)?slices`, `Ints|Strings|Float64s|Sort|Sorted|(Int|String|Float64)Slice\.Sort`, ``)
	sorts        = match(`sort|(golang\.org/x/exp/)?slices`, `Slice(Stable)?|Sort(ed)?(Stable)?Func|Sort|Stable`, ``)
	reversal     = match(`sort`, `Reverse`, ``)
	comparisons  = match(`cmp|strings|bytes|slices|sort`, `Compare|Less|(Int|String|Float64)Slice\.Less`, ``)
	collect      = match(`slices`, `Collect|AppendSeq`, ``)
	mapSequences = match(`maps`, `Keys|Values|All`, ``)
	mapValues    = match(`maps`, `Values`, ``)
	mapCopies    = match(`maps`, `Collect|Insert`, ``)
)

func anyCovers(rules []rule, object types.Object) bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return r.covers(object) })
}

// shortName is "Name" or "Type.Method".
func shortName(object types.Object) string {
	function, ok := object.(*types.Func)
	if !ok || function.Signature().Recv() == nil {
		return object.Name()
	}
	receiver := types.Unalias(function.Signature().Recv().Type())
	if pointer, ok := receiver.(*types.Pointer); ok {
		receiver = types.Unalias(pointer.Elem())
	}
	if named, ok := receiver.(*types.Named); ok {
		return named.Obj().Name() + "." + object.Name()
	}
	return object.Name()
}

func qualifiedName(object types.Object) string { return object.Pkg().Name() + "." + shortName(object) }

func idOf(object types.Object) id { return id{pathOf(object), shortName(object)} }
