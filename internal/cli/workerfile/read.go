// Package workerfile reads Workers from files as people save them, and holds
// them to the API server's rules without a server.
package workerfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/input"
)

var workerKind = v1alpha1.GroupVersion.WithKind("Worker")

// ErrNoWorker is the error for a sound file that has no Worker.
var ErrNoWorker = errors.New("no Worker of " + v1alpha1.GroupVersion.String() + " found")

// Read returns the Workers of a stream of YAML or JSON documents, and passes over other kinds.
func Read(from io.Reader) ([]*File, error) {
	documents, err := input.Documents(from, workerKind.Kind)
	if err != nil {
		return nil, err
	}
	var found finding
	for i, document := range documents {
		var value any
		if kjson.UnmarshalCaseSensitivePreserveInts(document, &value) != nil {
			err = errors.New("a number is too large") // The library's error would quote it.
		} else {
			err = found.add(value)
		}
		if err != nil && len(documents) > 1 {
			return nil, fmt.Errorf("document %d: %w", i+1, err)
		} else if err != nil {
			return nil, err
		}
	}
	switch {
	case len(found.workers) > 0:
		return found.workers, nil
	case len(found.others) > 0:
		return nil, fmt.Errorf("%w, only %s", ErrNoWorker, strings.Join(found.others, ", "))
	default:
		return nil, fmt.Errorf("%w: the file is empty", ErrNoWorker)
	}
}

type finding struct {
	workers []*File
	others  []string
}

func (f *finding) add(value any) error {
	switch value := value.(type) {
	case nil:
		return nil
	case []any:
		for _, item := range value {
			if err := f.add(item); err != nil {
				return err
			}
		}
		return nil
	case map[string]any:
		return f.addObject(&unstructured.Unstructured{Object: value})
	default:
		return errors.New("this is not a Kubernetes object")
	}
}

func (f *finding) addObject(object *unstructured.Unstructured) error {
	kind, apiVersion := object.GetKind(), object.GetAPIVersion()
	switch {
	case kind == "":
		return errors.New("kind is missing")
	case apiVersion == "":
		return errors.New("apiVersion is missing")
	case kind == workerKind.Kind && apiVersion == v1alpha1.GroupVersion.String():
		file, err := newFile(object)
		f.workers = append(f.workers, file)
		return err
	case object.IsList():
		return f.add(object.Object["items"])
	case meantAsWorker(object):
		return fmt.Errorf("kind %q of apiVersion %q is unknown: write kind Worker and apiVersion %s", kind, apiVersion, v1alpha1.GroupVersion)
	}
	if name := kind + " of " + apiVersion; len(f.others) < 5 && !slices.Contains(f.others, name) {
		f.others = append(f.others, name)
	}
	return nil
}

// meantAsWorker tells a Worker with a mistyped header from the kinds of others, such as Gardener's Worker.
func meantAsWorker(object *unstructured.Unstructured) bool {
	kind := strings.ToLower(strings.TrimSpace(object.GetKind()))
	group, _, _ := strings.Cut(strings.ToLower(object.GetAPIVersion()), "/")
	spec, _ := object.Object["spec"].(map[string]any)
	switch {
	case group == v1alpha1.GroupVersion.Group:
		return !slices.Contains([]string{"workerlist", "rolloutsequence", "rolloutsequencelist"}, kind)
	case spec["clusterID"] != nil && spec["pools"] != nil:
		return true
	default:
		// The group of every custom resource has a dot.
		return (kind == "worker" || kind == "workers") && (strings.Contains(group, "furrow") || !strings.Contains(group, "."))
	}
}
