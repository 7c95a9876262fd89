package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"
)

var (
	// respeltKey matches the bare words that YAML 1.1 turns into true and false.
	respeltKey = regexp.MustCompile(`^(y|Y|n|N|yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF)$`)
	// keptKey matches the numbers and booleans that keep their spelling when they become text.
	keptKey = regexp.MustCompile(`^(true|false|0|-?[1-9][0-9]{0,17})$`)
	octal   = regexp.MustCompile(`^[-+]?0[0-7]*[1-7][0-7]+$`)
)

// inspect looks in the syntax tree for what decoding would hide, and returns the first line of each document.
func inspect(text, kind string) (starts []int, _ error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for room := MaxBytes; ; {
		var tree yaml.Node
		if err := decoder.Decode(&tree); errors.Is(err, io.EOF) {
			return starts, nil
		} else if err != nil {
			return nil, inspectJSON(text, explain(err, text))
		}
		if room = roomAfter(&tree, room); room < 0 {
			return nil, fmt.Errorf("with its aliases written out, the file is larger than %d MiB", MaxBytes>>20)
		}
		root := tree.Content[0]
		if err := check(root, nil, kind); err != nil {
			return nil, err
		}
		if root.Tag != "!!null" {
			starts = append(starts, root.Line)
		}
	}
}

// inspectJSON covers the JSON that is no YAML, such as a stream from jq. For any other text it returns notYAML.
func inspectJSON(text string, notYAML error) error {
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		var document json.RawMessage
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return notYAML
		}
		if repeated, _ := kjson.UnmarshalStrict(document, new(any), kjson.DisallowDuplicateFields); len(repeated) > 0 {
			return repeated[0]
		}
	}
}

// roomAfter takes a node's size, aliases written out, from room, and stops below zero. The
// parsers limit the number of aliases, but not their text, nor their sum over many documents.
func roomAfter(node *yaml.Node, room int) int {
	for pending := []*yaml.Node{node}; len(pending) > 0 && room >= 0; {
		node, pending = pending[len(pending)-1], pending[:len(pending)-1]
		if node.Alias != nil {
			node = node.Alias
		}
		room -= len(node.Value) + len(node.Content)
		pending = append(pending, node.Content...)
	}
	return room
}

// check finds the first thing that would be misread in an object of the kind. Inside such an object, kind is empty.
func check(node *yaml.Node, path *field.Path, kind string) error {
	if node.Alias != nil {
		node = node.Alias // roomAfter has shown that this ends.
	}
	switch node.Kind {
	case yaml.MappingNode:
		return checkMapping(node, path, kind)
	case yaml.SequenceNode:
		for i, item := range node.Content {
			if err := check(item, path.Index(i), kind); err != nil {
				return err
			}
		}
	default:
		if kind == "" && node.Tag == "!!int" && octal.MatchString(node.Value) && !isFileMode(path) {
			return fmt.Errorf("line %d: %s starts with 0, so YAML reads it as an octal number: drop the 0, or put text in quotes", node.Line, path)
		}
	}
	return nil
}

// isFileMode reports whether a field is one of Kubernetes' that people write in octal on purpose.
func isFileMode(path *field.Path) bool {
	return strings.HasSuffix(path.String(), ".mode") || strings.HasSuffix(path.String(), ".defaultMode")
}

func checkMapping(node *yaml.Node, path *field.Path, kind string) error {
	// Two objects without --- between them are one mapping. So any of its kinds counts, and not only the last.
	for i := 0; i < len(node.Content) && kind != ""; i += 2 {
		if node.Content[i].Value == "kind" && node.Content[i+1].Value == kind {
			path, kind = nil, ""
		}
	}
	lines := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key, at := node.Content[i], path.Child(node.Content[i].Value)
		first, repeated := lines[key.Value]
		switch lines[key.Value] = key.Line; {
		case kind != "":
		case repeated && path == nil:
			return fmt.Errorf("line %d: %s is already set at line %d: if another object starts here, put a line with --- before it", key.Line, at, first)
		case repeated:
			return fmt.Errorf("line %d: %s is already set at line %d", key.Line, at, first)
		case isRespelt(key):
			return fmt.Errorf("line %d: YAML does not read the key %s as text: put it in quotes", key.Line, at)
		}
		if err := check(node.Content[i+1], at, kind); err != nil {
			return err
		}
	}
	return nil
}

// isRespelt reports whether decoding changes a key, as it does from 1.30 to 1.3 and from on to true.
func isRespelt(key *yaml.Node) bool {
	switch key.Tag {
	case "!!int", "!!float", "!!bool":
		return !keptKey.MatchString(key.Value)
	default:
		return key.Style == 0 && respeltKey.MatchString(key.Value)
	}
}
