package stepvet

import (
	"go/types"
	"regexp"
	"slices"
)

// kind is a way to lose determinism.
type kind string

const (
	mapOrder     kind = "map order"
	clock        kind = "clock"
	randomness   kind = "randomness"
	concurrency  kind = "concurrency"
	globalWrite  kind = "package variable"
	inputOutput  kind = "I/O"
	unstableSort kind = "unstable sort"
	fusedFloat   kind = "fused float"
	inexactMath  kind = "inexact math"
)

var cures = map[kind]string{
	mapOrder:     "range over slices.Sorted(maps.Keys(m)), or keep a slice",
	clock:        "count frames with Frame.Number",
	randomness:   "draw from Frame.Rand",
	concurrency:  "do the work in order, on Step's goroutine",
	globalWrite:  "keep it in the state, so that a rollback restores it",
	inputOutput:  "pass data in as input, a command or settings, and out with Frame.Emit",
	unstableSort: "use slices.SortStableFunc, or break every tie",
	fusedFloat:   "round the product, as in float64(a*b), or use package fixed",
	inexactMath:  "use package fixed",
}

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

const ebiten = `github\.com/hajimehoshi/ebiten(/v2)?`

var hazardous = []struct {
	kind kind
	rule rule
}{
	{mapOrder, match(`(golang\.org/x/exp/)?maps`, `Keys|Values|All`, ``)},
	{mapOrder, match(`reflect|sync`, `Value\.Map(Keys|Range)|Map\.Range`, ``)},
	{clock, match(`time`, `Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker|Local`, ``)},
	{clock, match(`context`, `With(Timeout|Deadline).*`, ``)},
	{randomness, match(`math/rand(/v2)?|golang\.org/x/exp/rand`, `\w+`, `New.*`)},
	{randomness, match(`crypto/rand`, `.*`, ``)},
	{randomness, match(`hash/maphash`, `MakeSeed|Bytes|String|Comparable|Hash\.Sum(64)?`, ``)},
	{concurrency, match(`sync|runtime`, `WaitGroup\.Go|NumCPU|GOMAXPROCS|NumGoroutine|SetFinalizer|AddCleanup`, ``)},
	{inputOutput, match(`os(/exec|/signal|/user)?|syscall(/js)?`, `.*`, `Exit|Is.*|Err.*|E[A-Z0-9]+|\w*(Error|Errno)\..*`)},
	{inputOutput, match(`net(/http)?`, `Dial.*|Listen.*|Lookup.*|Resolve.*|Get|Head|Post.*|Client\..*|\w*Conn\..*`, ``)},
	{inputOutput, match(`log(/slog)?`, `(Logger\.)?(Print|Output|Log|Debug|Info|Warn|Error)(f|ln|Context|Attrs)?`, ``)},
	{inputOutput, match(`fmt|io/ioutil`, `(Print|Scan).*|(Read|Write|Temp)(File|Dir)`, ``)},
	{inputOutput, match(ebiten+`(/audio|/inpututil|/ebitenutil)?`, `.*`, `(GeoM|ColorM|ColorScale|Key)\..*|Image\.(Bounds|Size)`)},
	{unstableSort, match(`(golang\.org/x/exp/)?slices`, `SortFunc|SortedFunc`, ``)},
	{unstableSort, match(`sort`, `Sort|Slice`, ``)},
	{inexactMath, match(`math`, `A?(?i:sin|cos|tan)h?|Atan2|Sincos|Exp(2|m1)?|Log(2|10|1p)?|Pow|Hypot|Cbrt|Erfc?(inv)?|Gamma|Lgamma|[JY][01n]`, ``)},
	{inexactMath, match(`math/cmplx`, `.*`, `Conj|Inf|NaN|Is.*`)},
	{inexactMath, match(`math/rand(/v2)?`, `Rand\.(Norm|Exp)Float64|Zipf\.Uint64`, ``)},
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
