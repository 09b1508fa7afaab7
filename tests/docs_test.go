package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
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

func TestTheRecipesShowCodeThatIsTested(t *testing.T) {
	files, err := filepath.Glob("../demo/recipes/*.go")
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read(t, "../docs/recipes.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		isIn := func(file string) bool { return strings.Contains(read(t, file), block[1]) }
		assert.True(t, slices.ContainsFunc(files, isIn), "no file in demo/recipes has:\n%s", block[1])
	}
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
