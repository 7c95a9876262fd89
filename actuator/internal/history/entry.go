// Package history keeps each revision of a pool as a ControllerRevision beside its Worker. The history
// is a record and never an input: nothing in the planner reads it, so losing it changes no machine.
package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/actuator/internal/plan/text"
	"github.com/furrow-dev/furrow/actuator/internal/revision"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// Entry is one time for which a pool wanted one revision. A revision that is wanted again gets another.
type Entry struct {
	Pool string
	// Number counts a pool's entries from 1.
	Number int64
	Edit
	Course

	// object is nil for an entry that is not stored yet.
	object *appsv1.ControllerRevision
}

// Edit is what an entry began with. Its JSON is the ControllerRevision's data, which the API server lets nobody change.
type Edit struct {
	Revision string `json:"revision"`
	// Fields are those that roll. They name the Secret with the user data, and hold none of its content.
	Fields revision.Inputs `json:"fields"`
	// Changes are those from the entry before, which may be gone by now.
	Changes []v1alpha1.Change `json:"changes,omitempty"`
	// Manager is the field manager that made them.
	Manager string `json:"manager,omitempty"`
	// Began is zero for a revision that is older than the history.
	Began metav1.Time `json:"began,omitzero"`
}

// Course is how an entry's revision has fared. Its JSON is stored in an annotation.
type Course struct {
	Outcome revision.Outcome `json:"outcome"`
	// Ended is when it got that outcome.
	Ended metav1.Time `json:"ended,omitzero"`
	// Halt is the last one. It stays when a retry succeeds.
	Halt *revision.Evidence `json:"halt,omitempty"`
}

// Read returns a Worker's entries, by pool and then oldest first.
func Read(ctx context.Context, reader client.Reader, worker *v1alpha1.Worker) (entries []Entry, _ error) {
	var stored appsv1.ControllerRevisionList
	if err := reader.List(ctx, &stored, client.InNamespace(worker.Namespace), client.MatchingLabels{v1alpha1.LabelWorker: worker.Name, v1alpha1.LabelHistory: "true"}); err != nil {
		return nil, fmt.Errorf("reading the history: %w", err)
	}
	for i := range stored.Items {
		// One with another owner is an earlier Worker's, and about to be collected. One with none comes from a backup.
		if owner := metav1.GetControllerOfNoCopy(&stored.Items[i]); owner == nil || owner.UID == worker.UID {
			entries = append(entries, decode(&stored.Items[i]))
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Number, b.Number)) })
	return entries, nil
}

// decode keeps the number of an entry that someone has damaged, so that the next one gets a free name. It is never undone to.
func decode(object *appsv1.ControllerRevision) Entry {
	entry := Entry{Pool: object.Labels[v1alpha1.LabelPool], Number: object.Revision, object: object}
	if json.Unmarshal(object.Data.Raw, &entry.Edit) != nil || json.Unmarshal([]byte(object.Annotations[v1alpha1.AnnotationCourse]), &entry.Course) != nil {
		entry.Edit, entry.Course = Edit{}, Course{Outcome: revision.Unreadable}
	}
	return entry
}

var unfitForName = regexp.MustCompile(`[^a-z0-9]+`)

// encode returns the entry's object as it should be stored.
func (e Entry) encode(worker *v1alpha1.Worker) *appsv1.ControllerRevision {
	object := e.object.DeepCopy()
	if object == nil {
		// The API server compares the data byte by byte, and a strategic merge patch, such as the garbage collector's, sorts its keys.
		sorted, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&e.Edit) // Its only raw JSON has been decoded before.
		data, _ := json.Marshal(sorted)
		// The same number always gives the same name, so a write that is sent twice makes one entry.
		name := fmt.Sprintf("%s-%s-%d", unfitForName.ReplaceAllString(strings.ToLower(e.Pool), "-"), text.Digest(8, string(worker.UID), e.Pool), e.Number)
		object = &appsv1.ControllerRevision{Revision: e.Number, Data: runtime.RawExtension{Raw: data}, ObjectMeta: metav1.ObjectMeta{
			Namespace: worker.Namespace, Name: name,
			Labels: map[string]string{v1alpha1.LabelWorker: worker.Name, v1alpha1.LabelPool: e.Pool, v1alpha1.LabelHistory: "true"},
		}}
	}
	object.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Worker", Name: worker.Name, UID: worker.UID, Controller: new(true)}}
	course, _ := json.Marshal(e.Course) // It holds only plain values.
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, v1alpha1.AnnotationCourse, string(course))
	return object
}
