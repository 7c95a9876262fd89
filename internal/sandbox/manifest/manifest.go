// Package manifest reads YAML streams such as those of package config.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/util/yaml"
)

// Decode returns the documents of a stream, without the empty ones.
func Decode[T any](stream []byte) ([]*T, error) {
	var objects []*T
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(stream)); ; {
		var object *T
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("reading object %d of a manifest: %w", len(objects)+1, err)
		}
		if object != nil {
			objects = append(objects, object)
		}
	}
}
