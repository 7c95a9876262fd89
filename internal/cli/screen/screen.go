// Package screen writes for people. Whatever text it is given stays text: only
// the format of a line and a Color can steer the terminal.
package screen

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"reflect"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Color is the ANSI code of a text's look.
type Color string

// The colors.
const (
	Plain  Color = ""
	Bold   Color = "1"
	Faint  Color = "2"
	Red    Color = "31"
	Green  Color = "32"
	Yellow Color = "33"
)

// Painted is text in a color.
type Painted struct {
	color Color
	text  string
}

// Paint returns text in the color, for Linef.
func (c Color) Paint(text string) Painted { return Painted{c, text} }

// Screen collects lines, and writes them at once.
type Screen struct {
	out   io.Writer
	color bool
	lines bytes.Buffer
	// height is that of the terminal, or 0.
	height int
}

// New returns a Screen, which uses color only on a terminal.
func New(out io.Writer) *Screen {
	s := &Screen{out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		s.color = os.Getenv("NO_COLOR") == ""
		_, s.height, _ = term.GetSize(int(file.Fd()))
	}
	return s
}

// Linef adds a line, and escapes every argument that is text.
func (s *Screen) Linef(format string, args ...any) {
	safe := make([]any, len(args))
	for i, arg := range args {
		safe[i] = s.tame(arg)
	}
	s.lines.WriteString(strings.TrimRight(fmt.Sprintf(format, safe...), " ") + "\n")
}

func (s *Screen) tame(arg any) any {
	if painted, ok := arg.(Painted); ok {
		if !s.color || painted.color == Plain || painted.text == "" {
			return Escape(painted.text)
		}
		return "\x1b[" + string(painted.color) + "m" + Escape(painted.text) + "\x1b[0m"
	}
	if reflect.ValueOf(arg).CanInt() {
		return arg
	}
	return Escape(fmt.Sprint(arg))
}

// Flush writes the lines.
func (s *Screen) Flush() error {
	_, err := s.lines.WriteTo(s.out)
	return err
}

// Redraw writes the lines in place of the last ones on a terminal, and below them elsewhere.
func (s *Screen) Redraw() error {
	if s.height == 0 {
		s.Linef("")
		return s.Flush()
	}
	lines := strings.SplitAfter(s.lines.String(), "\n")
	if room := max(s.height-2, 1); len(lines) > room+1 {
		lines = append(lines[:room:room], fmt.Sprintf("... and %d more lines\n", len(lines)-1-room))
	}
	s.lines.Reset()
	_, err := io.WriteString(s.out, "\x1b[H\x1b[2J"+strings.Join(lines, ""))
	return err
}

// Escape spells out what a terminal would act on, or hide.
func Escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if !hidden(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// hidden reports whether a character steers a terminal, shows as nothing, or passes for a plain space.
func hidden(r rune) bool {
	if r < unicode.MaxASCII {
		return r < ' '
	}
	return !unicode.IsPrint(r) || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}
