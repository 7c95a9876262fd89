package world

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// progressVersion is the newest format of the record that this release reads.
const progressVersion = 1

// ProgressOf reads the record on an MD, or MCM's copy of it on a set. An object without the annotation has an empty one.
func ProgressOf(object metav1.Object) (Progress, error) {
	stored, present := object.GetAnnotations()[v1alpha1.AnnotationProgress]
	if !present {
		return Progress{}, nil
	}
	return DecodeProgress(stored)
}

// DecodeProgress reads a record. Its errors never quote the text, since they end up in status.
func DecodeProgress(stored string) (Progress, error) {
	var progress *Progress
	unknown, err := strictjson.UnmarshalStrict([]byte(stored), &progress, strictjson.DisallowUnknownFields)
	switch {
	case progress != nil && progress.Version > progressVersion:
		return Progress{}, fmt.Errorf("it has format %d, which only a later release of Furrow reads", progress.Version)
	case err != nil || progress == nil:
		return Progress{}, errors.New("it is not the JSON that Furrow wrote")
	}
	if len(unknown) > 0 {
		_ = json.Unmarshal([]byte(stored), &progress.unknown) // It has just been read as an object.
		maps.DeleteFunc(progress.unknown, func(name string, _ json.RawMessage) bool { return isProgressField(name) })
	}
	return *progress, nil
}

func isProgressField(name string) bool {
	return slices.ContainsFunc(reflect.VisibleFields(reflect.TypeFor[Progress]()), func(field reflect.StructField) bool {
		tagged, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		return tagged == name
	})
}

// Store writes the record.
func (p *Progress) Store(meta *metav1.ObjectMeta) {
	encoded, _ := json.Marshal(p) // It holds only plain values.
	if len(p.unknown) > 0 {
		fields := maps.Clone(p.unknown)
		_ = json.Unmarshal(encoded, &fields)
		encoded, _ = json.Marshal(fields)
	}
	metav1.SetMetaDataAnnotation(meta, v1alpha1.AnnotationProgress, string(encoded))
}
