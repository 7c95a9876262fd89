package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// deletions refuses to delete a CRD that would take Workers along.
type deletions struct {
	reader    client.Reader
	namespace string
}

func (d deletions) ofCRD(ctx context.Context, request admission.Request) admission.Response {
	return review(request, func(crd string) (string, error) {
		options := []client.ListOption{client.InNamespace(d.namespace), client.Limit(1)}
		objection := "Worker %s needs this CRD, and MCM deletes the VMs of Machines that vanish: delete every Worker first"
		if strings.HasSuffix(crd, "."+infrav1.GroupVersion.Group) {
			options = append(options, client.HasLabels{infrav1.LabelCluster})
			objection = "Worker %s belongs to a Cluster, whose machines would be deleted with this CRD: delete every FurrowMachinePool and FurrowCluster first"
		}
		var list v1alpha1.WorkerList
		if err := d.reader.List(ctx, &list, options...); err != nil || len(list.Items) == 0 {
			return "", err
		}
		return fmt.Sprintf(objection, client.ObjectKeyFromObject(&list.Items[0])), nil
	})
}

// review denies a deletion if objection finds a reason. It fails open, like the webhook's configuration.
func review(request admission.Request, objection func(name string) (string, error)) admission.Response {
	// The request itself has no name when a collection is deleted.
	var object metav1.PartialObjectMetadata
	if err := json.Unmarshal(request.OldObject.Raw, &object); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if object.DeletionTimestamp != nil || object.Annotations[v1alpha1.AnnotationAllowDeletion] == "true" {
		return admission.Allowed("")
	}
	switch reason, err := objection(object.Name); {
	case reason != "":
		return admission.Denied(fmt.Sprintf("%s. To delete it anyway, annotate it with %s=true", reason, v1alpha1.AnnotationAllowDeletion))
	case err != nil && !apierrors.IsNotFound(err):
		return admission.Allowed("").WithWarnings(fmt.Sprint("Furrow could not look for Workers that depend on this: ", err))
	default:
		return admission.Allowed("")
	}
}
