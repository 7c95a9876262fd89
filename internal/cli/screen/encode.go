package screen

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// JSON returns indented JSON that is safe on a terminal. The encoder alone lets DEL and the C1 controls through.
func JSON[T any](value T) ([]byte, error) {
	text, err := plainJSON(value)
	return spellOut(text, func(r rune) string {
		if utf16.RuneLen(r) == 1 {
			return fmt.Sprintf(`\u%04x`, r)
		}
		high, low := utf16.EncodeRune(r)
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	}), err
}

// YAML returns YAML that is safe on a terminal.
func YAML[T any](value T) ([]byte, error) {
	text, err := plainJSON(value)
	if err == nil {
		text, err = yaml.JSONToYAML(spellOut(text, yamlEscape))
	}
	if err != nil || !bytes.ContainsFunc(text, hiddenInLine) {
		return text, err
	}
	// The encoder takes some hidden characters for printable, and only double quotes can hold an escape.
	var tree yamlv3.Node
	if err := yamlv3.Unmarshal(text, &tree); err != nil {
		return nil, err
	}
	quoteHidden(&tree)
	var quoted bytes.Buffer
	encoder := yamlv3.NewEncoder(&quoted)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err = encoder.Encode(&tree)
	return spellOut(quoted.Bytes(), yamlEscape), err
}

func quoteHidden(node *yamlv3.Node) {
	if strings.ContainsFunc(node.Value, hiddenInLine) {
		node.Style = yamlv3.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteHidden(child)
	}
}

func yamlEscape(r rune) string {
	if utf16.RuneLen(r) == 1 {
		return fmt.Sprintf(`\u%04x`, r)
	}
	return fmt.Sprintf(`\U%08x`, r)
}

func plainJSON[T any](value T) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return text.Bytes(), err
}

// hiddenInLine passes over the line breaks of an encoder's output, which are its own.
func hiddenInLine(r rune) bool { return r != '\n' && hidden(r) }

func spellOut(text []byte, escape func(rune) string) []byte {
	out := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if hiddenInLine(r) {
			out = append(out, escape(r)...)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}
