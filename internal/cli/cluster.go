package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/paged"
)

// fieldManager must not start with "kubectl": Flux takes the fields of such managers away.
const fieldManager = "furrow-cli"

// clusterFlags say where a command looks. Each command has its own,
// so that the manager and the guard accept none that they would ignore.
type clusterFlags struct {
	kube          *genericclioptions.ConfigFlags
	allNamespaces bool
}

func newClusterFlags(cmd *cobra.Command) *clusterFlags {
	t := &clusterFlags{kube: &genericclioptions.ConfigFlags{
		KubeConfig: new(""), Context: new(""), Namespace: new(""), ClusterName: new(""), AuthInfoName: new(""),
		Impersonate: new(""), ImpersonateGroup: &[]string{}, Timeout: new("0"),
	}}
	t.kube.AddFlags(cmd.Flags())
	completeFlag(cmd, "context", t.completeContexts)
	completeFlag(cmd, "namespace", t.completeNamespaces)
	return t
}

func (t *clusterFlags) addAllNamespacesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&t.allNamespaces, "all-namespaces", "A", false, "Look in every namespace")
}

// cluster is a connection, and the namespace to use, which is empty for all.
type cluster struct {
	client.WithWatch
	namespace string
}

// List reads in pages.
func (c *cluster) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return paged.Reader(c.WithWatch).List(ctx, list, options...)
}

func (t *clusterFlags) connect(cmd *cobra.Command) (*cluster, error) {
	// The libraries would log what the errors say anyway, and unescaped.
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	config, err := t.kube.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("loading the kubeconfig: %w", err)
	}
	config.UserAgent, config.QPS, config.WarningHandlerWithContext = fieldManager, -1, serverWarnings{cmd}
	c := &cluster{}
	if !t.allNamespaces {
		if c.namespace, _, err = t.kube.ToRawKubeConfigLoader().Namespace(); err != nil {
			return nil, fmt.Errorf("loading the kubeconfig: %w", err)
		}
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), machinev1.AddToScheme(scheme), authorizationv1.AddToScheme(scheme), appsv1.AddToScheme(scheme), corev1.AddToScheme(scheme),
		extensionsv1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	c.WithWatch, err = client.NewWithWatch(config, client.Options{Scheme: scheme, Mapper: knownKinds()})
	return c, err
}

// knownKinds spares every command the discovery requests, which no timeout of ours would bound.
func knownKinds() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(v1alpha1.GroupVersion.WithKind("Worker"), meta.RESTScopeNamespace)
	mapper.Add(v1alpha1.GroupVersion.WithKind("RolloutSequence"), meta.RESTScopeRoot)
	mapper.Add(appsv1.SchemeGroupVersion.WithKind("ControllerRevision"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
	mapper.Add(authorizationv1.SchemeGroupVersion.WithKind("SelfSubjectAccessReview"), meta.RESTScopeRoot)
	mapper.Add(extensionsv1alpha1.SchemeGroupVersion.WithKind("Worker"), meta.RESTScopeNamespace)
	mapper.Add(extensionsv1alpha1.SchemeGroupVersion.WithKind("Cluster"), meta.RESTScopeRoot)
	for _, kind := range []string{"Machine", "MachineSet", "MachineDeployment", "MachineClass"} {
		mapper.Add(machinev1.SchemeGroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	return mapper
}

type serverWarnings struct{ cmd *cobra.Command }

func (w serverWarnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	// A plan says more than the webhook's warning on its dry run.
	if w.cmd.Name() != "plan" {
		warnf(w.cmd, "%s", text)
	}
}

func (c *cluster) in(namespace string) *cluster { return &cluster{c.WithWatch, namespace} }

func (c *cluster) where() string {
	if c.namespace == "" {
		return "any namespace"
	}
	return "namespace " + c.namespace
}

func (c *cluster) listWorkers(ctx context.Context) (*v1alpha1.WorkerList, error) {
	var workers v1alpha1.WorkerList
	return &workers, c.readWorkers(ctx, &workers)
}

func (c *cluster) readWorkers(ctx context.Context, into client.ObjectList) error {
	if err := c.List(ctx, into, client.InNamespace(c.namespace)); apierrors.IsNotFound(err) {
		return errors.New("this cluster has no Worker API: install Furrow, or choose another --context")
	} else if err != nil {
		return fmt.Errorf("reading the Workers: %w", err)
	}
	return nil
}

// pick keeps the Workers with the name, if one is given.
func (c *cluster) pick(workers []v1alpha1.Worker, name string) ([]v1alpha1.Worker, error) {
	if name == "" {
		return workers, nil
	}
	named := slices.DeleteFunc(slices.Clone(workers), func(w v1alpha1.Worker) bool { return w.Name != name })
	switch {
	case len(named) > 0:
		return named, nil
	case len(workers) > 0 && c.namespace != "":
		return nil, fmt.Errorf("no Worker %q found in %s, which has %s", name, c.where(), workerNames(workers))
	default:
		return nil, fmt.Errorf("no Worker %q found in %s", name, c.where())
	}
}

func (c *cluster) pickOne(workers []v1alpha1.Worker, name string) (*v1alpha1.Worker, error) {
	workers, err := c.pick(workers, name)
	switch {
	case err != nil:
		return nil, err
	case len(workers) == 0:
		return nil, fmt.Errorf("no Worker found in %s: `furrow status -A` shows all", c.where())
	case len(workers) > 1:
		return nil, fmt.Errorf("%s has several Workers: name one of %s", c.where(), workerNames(workers))
	default:
		return &workers[0], nil
	}
}

// worker returns the Worker with that name, or else the namespace's only one.
func (c *cluster) worker(ctx context.Context, name string) (*v1alpha1.Worker, error) {
	workers, err := c.listWorkers(ctx)
	if err != nil {
		return nil, err
	}
	return c.pickOne(workers.Items, name)
}

func workerNames(workers []v1alpha1.Worker) string {
	names := make([]string, len(workers))
	for i := range workers {
		names[i] = workers[i].Name
	}
	return strings.Join(names, ", ")
}

// nameIn returns the name in the first argument, or nothing.
func nameIn(args []string) string {
	if len(args) == 0 {
		return ""
	}
	if _, isSequence := sequenceIn(args); isSequence {
		return args[0] // No Worker has that name, so a command that takes no sequence never acts on a Worker in its place.
	}
	return parseReference(args[0]).name
}

// sequenceIn returns the name of the RolloutSequence that the first argument names.
func sequenceIn(args []string) (name string, isSequence bool) {
	if len(args) == 0 {
		return "", false
	}
	named := parseReference(args[0])
	return named.name, named.kind == "sequence"
}

// reference is an argument that names an object. Its kind is worker, machine, node, sequence, or empty for any.
type reference struct{ kind, name string }

// parseReference takes what `kubectl get -o name` prints too.
func parseReference(arg string) reference {
	prefix, name, _ := strings.Cut(arg, "/")
	prefix, _, _ = strings.Cut(strings.ToLower(prefix), ".")
	kinds := map[string]string{"worker": "worker", "fw": "worker", "machine": "machine", "node": "node", "sequence": "sequence", "rolloutsequence": "sequence", "fseq": "sequence"}
	if kind := kinds[strings.TrimSuffix(prefix, "s")]; kind != "" && name != "" {
		return reference{kind, name}
	}
	return reference{name: arg}
}

func (r reference) mayBe(kind string) bool { return r.kind == "" || r.kind == kind }
