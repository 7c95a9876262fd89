package input

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	lineNumber    = regexp.MustCompile(`^yaml: line ([0-9]+):`)
)

// slips are causes of syntax errors that an editor hides, or that come with pasted text.
var slips = []struct {
	line   *regexp.Regexp
	advice string
}{
	{regexp.MustCompile(`(^\s*|[:-])\x{a0}`), "has a no-break space where a plain one belongs"},
	{regexp.MustCompile(`^ *\t`), "is indented with a tab, and YAML takes only spaces"},
	{regexp.MustCompile("^```"), "is a Markdown fence: remove it"},
	{regexp.MustCompile(`^\s*//`), "has a comment with //, which neither JSON nor YAML has"},
}

// explain gives a syntax error its line and its likely cause, and takes any of the file's text out of it.
func explain(syntax error, text string) error {
	if match := unknownAnchor.FindStringSubmatch(syntax.Error()); match != nil {
		before, _, _ := strings.Cut(text, "*"+match[1])
		return fmt.Errorf("line %d: a value starts with * and names no anchor: put it in quotes", 1+strings.Count(before, "\n"))
	}
	at := 1 // The parser leaves out the number of the first line.
	if match := lineNumber.FindStringSubmatch(syntax.Error()); match != nil {
		at, _ = strconv.Atoi(match[1])
	}
	// The parser may notice a slip one line early, or up to two late: it takes "// note" and the "{" after it for the start of a key.
	lines := strings.Split(text, "\n")
	for i := max(at-3, 0); i <= at && i < len(lines); i++ {
		for _, slip := range slips {
			if slip.line.MatchString(lines[i]) {
				return fmt.Errorf("%w; line %d %s", syntax, i+1, slip.advice)
			}
		}
	}
	return syntax
}
