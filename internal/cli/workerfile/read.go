// Package workerfile reads Workers from files as people save them, and holds
// them to the API server's rules without a server.
package workerfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// MaxBytes is the size of the largest file that Read takes.
const MaxBytes = 8 << 20

// ErrNoWorker is the error for a sound file that has no Worker.
var ErrNoWorker = errors.New("no Worker of " + v1alpha1.GroupVersion.String() + " found")

// Read returns the Workers of a stream of YAML or JSON documents, and passes over other kinds.
func Read(from io.Reader) ([]*File, error) {
	content, err := io.ReadAll(io.LimitReader(from, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > MaxBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB", MaxBytes>>20)
	}
	if content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content); err != nil {
		return nil, err
	}
	documents, err := split(content)
	if err != nil {
		return nil, err
	}
	var found finding
	for i, d := range documents {
		if err := found.add(d.value, d.duplicate); err != nil {
			if len(documents) > 1 {
				err = fmt.Errorf("document %d: %w", i+1, err)
			}
			return nil, err
		}
	}
	switch {
	case len(found.workers) > 0:
		return found.workers, nil
	case len(found.others) > 0:
		return nil, fmt.Errorf("%w, only %s", ErrNoWorker, strings.Join(found.others[:min(len(found.others), 5)], ", "))
	default:
		return nil, fmt.Errorf("%w: the file is empty", ErrNoWorker)
	}
}

// document is decoded as kubectl would. A duplicate key matters only in a Worker.
type document struct {
	value     any
	duplicate func() error
}

func split(content []byte) ([]document, error) {
	if !utilyaml.IsJSONBuffer(content) {
		return splitYAML(content)
	}
	documents, jsonErr := splitJSON(content)
	if jsonErr == nil {
		return documents, nil
	}
	return splitYAML(content) // YAML may open with a brace too, and its errors name a line.
}

func splitJSON(content []byte) (documents []document, _ error) {
	for decoder := json.NewDecoder(bytes.NewReader(content)); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		var value any
		duplicates, err := kjson.UnmarshalStrict(raw, &value, kjson.DisallowDuplicateFields)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document{value, func() error { return errors.Join(duplicates...) }})
	}
}

// splitYAML takes values from the parser that kubectl uses. Only the newer one
// tells a duplicate key from one that overrides a merged anchor.
func splitYAML(content []byte) (documents []document, _ error) {
	values, trees := yamlv2.NewDecoder(bytes.NewReader(content)), yamlv3.NewDecoder(bytes.NewReader(content))
	for room := MaxBytes; ; {
		var value any
		var tree yamlv3.Node
		if err := trees.Decode(&tree); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if room = roomAfter(&tree, room); room < 0 {
			return nil, fmt.Errorf("with its aliases written out, the file is larger than %d MiB", MaxBytes>>20)
		}
		if err := values.Decode(&value); err != nil {
			return nil, err
		}
		text, err := yamlv2.Marshal(value)
		if err == nil {
			text, err = yaml.YAMLToJSON(text)
		}
		d := document{duplicate: func() error { return tree.Decode(new(any)) }}
		if err != nil || kjson.UnmarshalCaseSensitivePreserveInts(text, &d.value) != nil {
			// The library's error would quote the value, which may be a Secret's.
			return nil, fmt.Errorf("the document at line %d has a key or value that JSON cannot hold", tree.Line)
		}
		documents = append(documents, d)
	}
}

// roomAfter takes a node's size, aliases written out, from room, and stops below zero. The
// parsers limit the number of aliases, but not their text, nor their sum over many documents.
func roomAfter(node *yamlv3.Node, room int) int {
	for pending := []*yamlv3.Node{node}; len(pending) > 0 && room >= 0; {
		node, pending = pending[len(pending)-1], pending[:len(pending)-1]
		if node.Alias != nil {
			node = node.Alias
		}
		room -= len(node.Value) + len(node.Content)
		pending = append(pending, node.Content...)
	}
	return room
}

type finding struct {
	workers []*File
	others  []string
}

func (f *finding) add(value any, duplicate func() error) error {
	switch value := value.(type) {
	case nil:
		return nil
	case []any:
		for _, item := range value {
			if err := f.add(item, duplicate); err != nil {
				return err
			}
		}
		return nil
	case map[string]any:
		return f.addObject(&unstructured.Unstructured{Object: value}, duplicate)
	default:
		return errors.New("this is not a Kubernetes object")
	}
}

func (f *finding) addObject(object *unstructured.Unstructured, duplicate func() error) error {
	kind, apiVersion := object.GetKind(), object.GetAPIVersion()
	group, _, _ := strings.Cut(apiVersion, "/")
	switch {
	case kind == "":
		return errors.New("kind is missing")
	case apiVersion == "":
		return errors.New("apiVersion is missing")
	case object.IsList():
		return f.add(object.Object["items"], duplicate)
	case kind == "Worker" && apiVersion == v1alpha1.GroupVersion.String():
		if err := duplicate(); err != nil {
			return err
		}
		file, err := newFile(object)
		f.workers = append(f.workers, file)
		return err
	case group == v1alpha1.GroupVersion.Group && kind != "WorkerList", kind == "Worker" && strings.Contains(group, "furrow"):
		return fmt.Errorf("kind %q of apiVersion %q is unknown: write kind Worker and apiVersion %s", kind, apiVersion, v1alpha1.GroupVersion)
	}
	if name := kind + " of " + apiVersion; !slices.Contains(f.others, name) {
		f.others = append(f.others, name)
	}
	return nil
}
