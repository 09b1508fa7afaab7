package inspect

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"
)

const (
	// A summary shows this many fields of a value, and this many characters of a line.
	maxFields = 40
	maxWidth  = 160
	// briefItems is how many items of a list or a struct a line shows.
	briefItems = 6
)

// WriteSummary writes what a person would want to know of a file.
func WriteSummary(out io.Writer, file File) error {
	s := summary{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	file.summarize(&s)
	return s.table.Flush()
}

// A summary is a table of labels and their texts.
type summary struct{ table *tabwriter.Writer }

// line adds a row. A write's error comes again from the table's Flush.
func (s *summary) line(label, format string, args ...any) {
	fmt.Fprintf(s.table, "%s\t%s\n", plain(label), plain(fmt.Sprintf(format, args...)))
}

// optional adds a row for a generic value, unless there is none.
func (s *summary) optional(label string, value any) {
	if value != nil {
		s.line(label, "%s", brief(value, 2))
	}
}

func (s *summary) game(name, version string) {
	if version == "" {
		s.line("Game", "%q", name)
	} else {
		s.line("Game", "%q, version %q", name, version)
	}
}

// fields adds a row for each field of a struct, or one for any other generic value.
func (s *summary) fields(label string, value any) {
	fields, ok := value.(map[string]any)
	if !ok || len(fields) == 0 {
		s.line(label, "%s", brief(value, 2))
		return
	}
	s.line(label, "%s", count(len(fields), "field"))
	for _, name := range firstNames(fields, maxFields) {
		s.line("  "+name, "%s", brief(fields[name], 2))
	}
	if len(fields) > maxFields {
		s.line("  …", "-json prints the rest")
	}
}

// brief shows the first items of a generic value, down to the given depth.
func brief(value any, depth int) string {
	var items []string
	shown := briefItems
	if depth == 0 {
		shown = 0
	}
	switch value := value.(type) {
	case nil:
		return "nil"
	case string:
		return fmt.Sprintf("%.*q", maxWidth, value)
	case []byte:
		return count(len(value), "byte")
	case []any:
		for _, item := range value[:min(shown, len(value))] {
			items = append(items, brief(item, depth-1))
		}
		if len(value) > shown {
			return count(len(value), "item") + " [" + strings.Join(append(items, "…"), ", ") + "]"
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]any:
		for _, name := range firstNames(value, shown) {
			items = append(items, name+": "+brief(value[name], depth-1))
		}
		if len(value) > shown {
			items = append(items, "…")
		}
		return "{" + strings.Join(items, ", ") + "}"
	}
	return fmt.Sprint(value)
}

func firstNames(fields map[string]any, most int) []string {
	return slices.Sorted(maps.Keys(fields))[:min(most, len(fields))]
}

func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// plain keeps a file's text to one short line, and keeps it from commanding the terminal.
func plain(text string) string {
	runes := []rune(text)
	if len(runes) > maxWidth {
		runes = append(runes[:maxWidth], '…')
	}
	for i, r := range runes {
		if !unicode.IsGraphic(r) {
			runes[i] = unicode.ReplacementChar
		}
	}
	return string(runes)
}
