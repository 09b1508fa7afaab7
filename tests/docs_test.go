package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestTheReadmeShowsTheExampleThatIsBuilt(t *testing.T) {
	assert.Contains(t, read(t, "../README.md"), "```go\n"+read(t, "../demo/examples/minimal/main.go")+"```\n")
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	var (
		code    = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
		link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
		heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
		noise   = regexp.MustCompile(`[^\w -]`)
	)
	pages, err := filepath.Glob("../docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, page := range append(pages, "../README.md", "../demo/examples/README.md") {
		for _, to := range link.FindAllStringSubmatch(code.ReplaceAllString(read(t, page), ""), -1) {
			target := page
			if to[1] != "" {
				target = filepath.Join(filepath.Dir(page), to[1])
			}
			if _, err := os.Stat(target); !assert.NoError(t, err, page) || to[2] == "" {
				continue
			}
			var anchors []string
			for _, title := range heading.FindAllStringSubmatch(read(t, target), -1) {
				anchors = append(anchors, strings.ReplaceAll(noise.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			assert.Contains(t, anchors, to[2], "%s links to %s", page, target)
		}
	}
}
