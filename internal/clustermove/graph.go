package clustermove

import (
	"context"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	clusterKind      = clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind).GroupKind()
	clusterClassKind = clusterv1.GroupVersion.WithKind(clusterv1.ClusterClassKind).GroupKind()
	resourceSetKind  = schema.GroupKind{Group: "addons.cluster.x-k8s.io", Kind: "ClusterResourceSet"}
	secretKind       = schema.GroupKind{Kind: "Secret"}
)

// secretSuffixes follow a Cluster's name in the Secrets that clusterctl takes along although they have no owner.
var secretSuffixes = []string{"-kubeconfig", "-ca", "-etcd", "-sa", "-proxy", "-apiserver-etcd-client"}

// objectKey is the same for an object and for its copy on the other side.
type objectKey struct {
	kind schema.GroupKind
	name string
}

func (k objectKey) String() string { return k.kind.Kind + " " + k.name }

// object is one that clusterctl sees.
type object struct {
	*metav1.PartialObjectMetadata
	key        objectKey
	dependents []*object
	// owners counts those outside the graph too.
	owners int
}

// graph holds the objects of one namespace as clusterctl's mover sees them. clusterctl cannot tell that itself, since
// even its dry run refuses a paused Cluster.
type graph struct {
	kinds   sets.Set[schema.GroupKind]
	objects map[objectKey]*object
	// moved are those that clusterctl moves, each after its owners.
	moved []*object
}

// discoveredKind is a kind at which clusterctl looks, with the labels of its CRD.
type discoveredKind struct {
	schema.GroupVersionKind
	crd metav1.ObjectMeta
}

func discoverKinds(ctx context.Context, side *Side) ([]discoveredKind, error) {
	var crds apiextensionsv1.CustomResourceDefinitionList
	if err := side.list(ctx, "", &crds, client.HasLabels{labelClusterctl}); err != nil {
		return nil, err
	}
	kinds := []discoveredKind{
		{GroupVersionKind: corev1.SchemeGroupVersion.WithKind("Secret")}, {GroupVersionKind: corev1.SchemeGroupVersion.WithKind("ConfigMap")},
	}
	for _, crd := range crds.Items {
		version, err := apihelpers.GetCRDStorageVersion(&crd)
		if err != nil {
			return nil, side.failed("reading", &crd, err)
		}
		if crd.Spec.Scope == apiextensionsv1.NamespaceScoped {
			kinds = append(kinds, discoveredKind{schema.GroupVersionKind{Group: crd.Spec.Group, Version: version, Kind: crd.Spec.Names.Kind}, crd.ObjectMeta})
		}
	}
	return kinds, nil
}

func (s *Side) listMetadata(ctx context.Context, namespace string, kind schema.GroupVersionKind) ([]metav1.PartialObjectMetadata, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err := s.list(ctx, namespace, &list)
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(kind)
	}
	return list.Items, err
}

func readGraph(ctx context.Context, side *Side, namespace string) (*graph, error) {
	kinds, err := discoverKinds(ctx, side)
	if err != nil {
		return nil, err
	}
	g := &graph{kinds: sets.New[schema.GroupKind](), objects: map[objectKey]*object{}}
	var all, heads []*object
	wanted := sets.New[*object]()
	for _, kind := range kinds {
		items, err := side.listMetadata(ctx, namespace, kind.GroupVersionKind)
		if err != nil {
			return nil, err
		}
		g.kinds.Insert(kind.GroupKind())
		for i := range items {
			o := &object{PartialObjectMetadata: &items[i], key: objectKey{kind.GroupKind(), items[i].Name}}
			g.objects[o.key], all = o, append(all, o)
			has := func(label string) bool {
				return metav1.HasLabel(kind.crd, label) || metav1.HasLabel(o.ObjectMeta, label)
			}
			if has(labelMoveHierarchy) || slices.Contains([]schema.GroupKind{clusterKind, clusterClassKind, resourceSetKind}, o.key.kind) {
				heads = append(heads, o)
			} else if has(labelMove) {
				wanted.Insert(o)
			}
		}
	}
	g.link(all)
	for _, head := range heads {
		wanted.Insert(slices.Collect(head.family())...)
	}
	g.moved = ownersFirst(all, wanted)
	return g, nil
}

func (g *graph) link(all []*object) {
	byUID := make(map[types.UID]*object, len(all))
	for _, o := range all {
		byUID[o.UID] = o
	}
	for _, o := range all {
		o.owners = len(o.OwnerReferences)
		for _, ref := range o.OwnerReferences {
			if owner := byUID[ref.UID]; owner != nil {
				owner.dependents = append(owner.dependents, o)
			}
		}
		if cluster := g.namesake(o); cluster != nil {
			o.owners, cluster.dependents = 1, append(cluster.dependents, o)
		}
	}
}

// namesake returns the Cluster to which a Secret belongs by its name alone, or nil.
func (g *graph) namesake(o *object) *object {
	if o.key.kind != secretKind || len(o.OwnerReferences) > 0 {
		return nil
	}
	for _, suffix := range secretSuffixes {
		if name, found := strings.CutSuffix(o.Name, suffix); found {
			return g.objects[objectKey{clusterKind, name}]
		}
	}
	return nil
}

// ownersFirst orders the wanted objects. Like clusterctl, it leaves out one that has an owner which does not move.
func ownersFirst(all []*object, wanted sets.Set[*object]) (ordered []*object) {
	for _, o := range all {
		if wanted.Has(o) && o.owners == 0 {
			ordered = append(ordered, o)
		}
	}
	placedOwners := map[*object]int{}
	for i := 0; i < len(ordered); i++ {
		for _, dependent := range ordered[i].dependents {
			if placedOwners[dependent]++; wanted.Has(dependent) && placedOwners[dependent] == dependent.owners {
				ordered = append(ordered, dependent)
			}
		}
	}
	return ordered
}

// family yields an object and all that it owns, however indirectly. It yields nothing for nil.
func (o *object) family() iter.Seq[*object] {
	return func(yield func(*object) bool) {
		seen := sets.New[*object](nil)
		for queue := []*object{o}; len(queue) > 0; queue = queue[1:] {
			if next := queue[0]; !seen.Has(next) {
				if seen.Insert(next); !yield(next) {
					return
				}
				queue = append(queue, next.dependents...)
			}
		}
	}
}

// beingDeleted returns an object that clusterctl has marked for deletion, or nil.
func (g *graph) beingDeleted() *object {
	if i := slices.IndexFunc(g.moved, func(o *object) bool { return annotated(o, annotationDeleteForMove) }); i >= 0 {
		return g.moved[i]
	}
	return nil
}
