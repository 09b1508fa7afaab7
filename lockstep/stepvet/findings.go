package stepvet

import (
	"cmp"
	"fmt"
	"go/token"
	"iter"
	"math/bits"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// A finding is a hazard that the search has reached, and that no comment hides.
type finding struct {
	hazard
	visit *visit
	pos   token.Pos // where the analyzed package reports it
	local bool      // the hazard itself lies in that package
	note  string
}

// reached yields each hazard of the visits, with the comments on the way to it.
func reached(visits []*visit) iter.Seq2[*visit, hazard] {
	return func(yield func(*visit, hazard) bool) {
		for _, v := range visits {
			for _, h := range v.node.Hazards {
				h.Site.Silence = v.silence.with(h.Site.Silence)
				harmless := v.once && h.Cause == globalWrite
				if !harmless && h.Cause&h.Site.Silence.Named == 0 && !yield(v, h) {
					return
				}
			}
		}
	}
}

// findings lists each place and cause once, the nearest to a root first.
func findings(whole *program, own *summary, visits []*visit, skipped cause) []finding {
	under := map[string]cause{} // for each comment that names no cause
	for _, h := range reached(visits) {
		under[h.Site.Silence.Unnamed] |= h.Cause &^ idleComment
	}

	type key struct {
		where string
		cause cause
	}
	var found []finding
	listed := map[key]bool{}
	for v, h := range reached(visits) {
		f := finding{hazard: h, visit: v, pos: v.local(own, h.Site), local: v.node.ID.Path == own.Path}
		comment := h.Site.Silence.Unnamed
		switch {
		case h.Cause&skipped != 0 || !f.pos.IsValid() || listed[key{h.Site.Where, h.Cause}]:
			continue
		case h.Cause == idleComment:
			if under[comment] != 0 || whole.summary(v.node.ID.Path).Module != own.Module {
				continue
			}
		case comment != "":
			if bits.OnesCount(uint(under[comment])) == 1 {
				continue
			}
			f.note = fmt.Sprintf("; the stepvet:ignore at %s covers several causes, so it must name those that it is for: %s", path.Base(comment), under[comment])
		}
		listed[key{h.Site.Where, h.Cause}] = true
		found = append(found, f)
	}
	return found
}

// group gathers the findings of one cause in one package. Those in the analyzed package
// stay apart, so that each marks a line to change, unless one change of the build cures them all.
func group(found []finding) [][]finding {
	var groups [][]finding
	for _, f := range found {
		i := slices.IndexFunc(groups, func(g []finding) bool {
			return g[0].Cause == f.Cause && g[0].visit.node.ID.Path == f.visit.node.ID.Path
		})
		if i < 0 || f.local && f.Cause&floats == 0 {
			groups = append(groups, []finding{f})
		} else {
			groups[i] = append(groups[i], f)
		}
	}
	return groups
}

// diagnostic tells of a group's first finding in full, and lists the places of the others.
func diagnostic(group []finding) analysis.Diagnostic {
	first, others := group[0], group[1:]
	what := first.What
	if !first.local {
		what += " at " + first.Site.Where
	}
	message := fmt.Sprintf("%s: %s (%s); %s%s", first.Cause, what, first.visit.chain(), first.Cause.texts()[0].cure, first.note)
	if len(others) > 0 {
		message += fmt.Sprintf("\n\tand %d more in %s:%s", len(others), first.visit.node.ID.Path, listPlaces(others))
	}
	return analysis.Diagnostic{Pos: first.pos, Category: first.Cause.String(), Message: message}
}

// listPlaces gives a line to each kind of finding, as in "uses time.Now: a.go:3,9 b.go:4".
func listPlaces(found []finding) string {
	type place struct{ what, file, line string }
	var places []place
	for _, f := range found {
		file, line, _ := strings.Cut(path.Base(f.Site.Where), ":")
		places = append(places, place{f.What, file, line})
	}
	slices.SortFunc(places, func(a, b place) int {
		return cmp.Or(cmp.Compare(a.what, b.what), cmp.Compare(a.file, b.file), len(a.line)-len(b.line), cmp.Compare(a.line, b.line))
	})
	var text strings.Builder
	var last place
	for _, p := range places {
		switch {
		case p.what != last.what:
			fmt.Fprintf(&text, "\n\t\t%s: %s:%s", p.what, p.file, p.line)
		case p.file != last.file:
			fmt.Fprintf(&text, " %s:%s", p.file, p.line)
		default:
			fmt.Fprintf(&text, ",%s", p.line)
		}
		last = p
	}
	return text.String()
}
