package workerfile

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// DefaultFieldManager is that of kubectl apply --server-side.
const DefaultFieldManager = "kubectl"

// Applier is a way to apply a file. The zero value is kubectl's plain, client-side apply.
type Applier struct {
	ServerSide bool `json:"serverSide"`
	// FieldManager is the name under which a server-side apply owns fields.
	FieldManager string `json:"fieldManager,omitempty"`
}

func (a Applier) String() string {
	if a.ServerSide {
		return "a server-side apply by " + a.FieldManager
	}
	return "a client-side apply"
}

// Appliers returns the ways in which this file may have reached the stored Worker so far. Of the
// managers that have applied a whole Worker on the server, those who own the most of the file's pools count.
func (f *File) Appliers(stored *v1alpha1.Worker) (appliers []Applier) {
	most := 0
	for _, entry := range stored.ManagedFields {
		owned := fieldsOf(entry)
		if entry.Operation != metav1.ManagedFieldsOperationApply || !owned.Has(fieldpath.MakePathOrDie("spec", "type")) {
			continue
		}
		pools := 0
		for _, pool := range f.Worker.Spec.Pools {
			if owned.Has(fieldpath.MakePathOrDie("spec", "pools", fieldpath.KeyByFields("name", pool.Name))) {
				pools++
			}
		}
		switch applier := (Applier{ServerSide: true, FieldManager: entry.Manager}); {
		case pools > most:
			most, appliers = pools, []Applier{applier}
		case pools == most:
			appliers = append(appliers, applier)
		}
	}
	if slices.ContainsFunc(stored.ManagedFields, appliesOnClient) {
		appliers = append(appliers, Applier{})
	}
	return appliers
}

// appliesOnClient reports whether a manager has written the annotation in which a client-side apply keeps its file.
func appliesOnClient(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationUpdate && entry.Subresource == "" &&
		fieldsOf(entry).Has(fieldpath.MakePathOrDie("metadata", "annotations", corev1.LastAppliedConfigAnnotation))
}

func fieldsOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	var owned fieldpath.Set
	if entry.FieldsV1 != nil {
		_ = owned.FromJSON(entry.FieldsV1.GetRawReader()) // The server stores only what it can read.
	}
	return &owned
}
