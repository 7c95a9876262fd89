package record

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// restoredOwner stands in for the UID of the Worker that owned an object before a restore.
// An owner of any value tells the planner that a roll under way is Furrow's own, which it may carry on.
const restoredOwner = "restored"

// KeyOfSet returns the key in MCM's copy of the record on a set, and whether Furrow made that set.
// Other controllers keep an MD's annotations, so after Furrow has handed a pool back, its last record
// lands on their new sets too. Such a record names another class than the set has.
func KeyOfSet(set *machinev1.MachineSet) (Key, bool) {
	// Only these fields are read, so that a record of a later format is restored too, and the planner can report it.
	var head struct {
		Key
		Class string `json:"class"`
	}
	err := json.Unmarshal([]byte(set.Annotations[v1alpha1.AnnotationProgress]), &head)
	return head.Key, err == nil && head.Class == set.Spec.Template.Spec.Class.Name
}

// RestoreDeployment gives an MD that is being restored its key, and what Furrow remembered of it.
// The source is the set that had the MD's template, since MCM copies an MD's annotations to that set.
func RestoreDeployment(md *metav1.ObjectMeta, key Key, current *machinev1.MachineSet) {
	if _, ours := KeyOfSet(current); ours {
		for name, value := range current.Annotations {
			// MCM never takes an annotation off a set, so a request there may have been served long ago.
			if isFurrows(name) && name != v1alpha1.AnnotationSize {
				metav1.SetMetaDataAnnotation(md, name, value)
			}
		}
	}
	key.Label(md)
	metav1.SetMetaDataAnnotation(md, v1alpha1.AnnotationOwnerUID, restoredOwner)
}

// MarkLeaving records that the spec no longer has an MD's group. Without that, the planner refuses to adopt
// a group that it would then remove. A record that cannot be read stays as it is.
func MarkLeaving(md *metav1.ObjectMeta) {
	if group, err := Of(md); err == nil && group.Leaving == nil {
		group.Key, group.Leaving = cmp.Or(group.Key, KeyOf(md)), &Leaving{}
		group.Store(md)
	}
}

// RestoreClass marks a class that is being restored as one that an earlier Worker of the same name has left.
func RestoreClass(class *metav1.ObjectMeta, worker *v1alpha1.Worker, key Key) {
	key.Label(class)
	metav1.SetMetaDataLabel(class, v1alpha1.LabelWorker, worker.Name)
	metav1.SetMetaDataAnnotation(class, v1alpha1.AnnotationOwnerUID, restoredOwner)
	metav1.SetMetaDataAnnotation(class, v1alpha1.AnnotationOwnerTag, worker.Spec.OwnerTag)
}

// RestoreRevision gives a class that is being restored the revision of a set that uses it, if Furrow made that set.
// The planner then renders the class again as it was.
func RestoreRevision(class *metav1.ObjectMeta, set *machinev1.MachineSet) {
	if _, ours := KeyOfSet(set); ours {
		for _, name := range []string{v1alpha1.AnnotationInputs, v1alpha1.AnnotationRevision} {
			metav1.SetMetaDataAnnotation(class, name, set.Annotations[name])
		}
	}
}

// HasRevision reports whether Furrow has recorded on a class which revision it is.
func HasRevision(class metav1.Object) bool {
	return class.GetAnnotations()[v1alpha1.AnnotationInputs] != ""
}

// Erase removes all that Furrow remembers on an object.
func Erase(object *metav1.ObjectMeta) {
	maps.DeleteFunc(object.Annotations, func(name, _ string) bool { return isFurrows(name) })
}

func isFurrows(annotation string) bool {
	return strings.HasPrefix(annotation, v1alpha1.GroupVersion.Group+"/")
}

// PoolOf returns the trigger and the providerConfig that Furrow has recorded on an MD, or MCM has copied to a set, and whether that
// is the pool's wanted revision. It finds none if the object has another class by now.
func PoolOf(object metav1.Object, class string) (pool v1alpha1.Pool, wanted, found bool) {
	group, err := Of(object)
	var inputs struct {
		ProviderConfig *runtime.RawExtension `json:"providerConfig"`
		Trigger        string                `json:"trigger"`
	}
	if err != nil || group.Class != class || json.Unmarshal([]byte(object.GetAnnotations()[v1alpha1.AnnotationInputs]), &inputs) != nil {
		return pool, false, false
	}
	pool.Name, pool.ProviderConfig, pool.Rollout.Trigger = group.Pool, inputs.ProviderConfig, inputs.Trigger
	return pool, group.Wanted == object.GetAnnotations()[v1alpha1.AnnotationRevision], true
}

// TakePadding returns how many of an MD's replicas are Furrow's own surge, and records that none is.
// With another class than the record's, the replicas are another controller's already.
func TakePadding(md *metav1.ObjectMeta, class string) int32 {
	group, err := Of(md)
	if err != nil || group.Padding == 0 || group.Class != class {
		return 0
	}
	padding := group.Padding
	group.Padding = 0
	group.Store(md)
	return padding
}
