package record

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

// newestVersion is the newest format of the record that this release reads.
const newestVersion = 1

// Of reads the record on an MD, or MCM's copy of it on a set. An object without the annotation has an empty one.
func Of(object metav1.Object) (Group, error) {
	stored, present := object.GetAnnotations()[v1alpha1.AnnotationProgress]
	if !present {
		return Group{}, nil
	}
	return Decode(stored)
}

// Decode reads a record. Its errors never quote the text, since they end up in status.
func Decode(stored string) (Group, error) {
	var group *Group
	unknown, err := strictjson.UnmarshalStrict([]byte(stored), &group, strictjson.DisallowUnknownFields)
	switch {
	case group != nil && group.Version > newestVersion:
		return Group{}, fmt.Errorf("it has format %d, which only a later release of Furrow reads", group.Version)
	case err != nil || group == nil:
		return Group{}, errors.New("it is not the JSON that Furrow wrote")
	}
	if len(unknown) > 0 {
		_ = json.Unmarshal([]byte(stored), &group.unknown) // It has just been read as an object.
		maps.DeleteFunc(group.unknown, func(name string, _ json.RawMessage) bool { return isKnownField(name) })
	}
	return *group, nil
}

func isKnownField(name string) bool {
	return slices.ContainsFunc(reflect.VisibleFields(reflect.TypeFor[Group]()), func(field reflect.StructField) bool {
		tagged, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		return tagged == name
	})
}

// Store writes the record.
func (p *Group) Store(meta *metav1.ObjectMeta) {
	encoded, _ := json.Marshal(p) // It holds only plain values.
	if len(p.unknown) > 0 {
		fields := maps.Clone(p.unknown)
		_ = json.Unmarshal(encoded, &fields)
		encoded, _ = json.Marshal(fields)
	}
	metav1.SetMetaDataAnnotation(meta, v1alpha1.AnnotationProgress, string(encoded))
}
