package secrets

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/world"
	"github.com/furrow-dev/furrow/providers/aws"
)

func TestSecrets(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Secrets")
}

const (
	credentialsCopy = "shop-furrow-credentials"
	// The keys are of one account, of the same, of another, and from before a key showed its account.
	firstKey, rotatedKey, foreignKey, oldKey = "AKIARZPUZDIKCEDECHUP", "AKIARZPUZDIKAAAAAAAA", "AKIATCH6YDSYRSWSEZFE", "AKIAIOSFODNN7EXAMPLE"
)

// secret takes keys and values in turns.
func secret(name string, pairs ...string) *corev1.Secret {
	s := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Data: map[string][]byte{}}
	for i := 0; i < len(pairs); i += 2 {
		s.Data[pairs[i]] = []byte(pairs[i+1])
	}
	return s
}

func keys(name, id string, more ...string) *corev1.Secret {
	return secret(name, append(more, "accessKeyID", id, "secretAccessKey", "s3cret-value")...)
}

func asCopy(s *corev1.Secret) *corev1.Secret {
	s.Labels = map[string]string{v1alpha1.LabelCopy: "true"}
	return s
}

func newKeeper(secrets ...*corev1.Secret) *Keeper {
	builder := fake.NewClientBuilder()
	for _, s := range secrets {
		builder.WithObjects(s)
	}
	c := builder.Build()
	return &Keeper{Client: c, Fresh: c, Backend: aws.Backend{}, Memory: &Memory{}, Worker: &v1alpha1.Worker{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "shop", UID: "uid"},
		Spec:       v1alpha1.WorkerSpec{SecretRef: &v1alpha1.SecretReference{Name: "cloud"}},
	}}
}

func stored(ctx context.Context, k *Keeper, name string) *corev1.Secret {
	GinkgoHelper()
	s := &corev1.Secret{}
	Expect(client.IgnoreNotFound(k.Fresh.Get(ctx, client.ObjectKey{Namespace: "shop", Name: name}, s))).To(Succeed())
	return s
}

// outcome is what an inspection of the credentials leads to.
type outcome struct {
	reason  string
	lacking bool
	// key is the access key in the copy afterwards.
	key string
}

var _ = DescribeTable("Credentials, while VMs run,", func(ctx SpecContext, classReads string, want outcome, secrets ...*corev1.Secret) {
	k := newKeeper(secrets...)
	class := &machinev1.MachineClass{CredentialsSecretRef: &corev1.SecretReference{Namespace: "shop", Name: classReads}}
	found, err := k.Inspect(ctx, Fleet{HasMachines: true, Classes: []*machinev1.MachineClass{class}})
	Expect(err).NotTo(HaveOccurred())
	Expect(k.Apply(ctx, found)).To(Succeed())
	copied := stored(ctx, k, credentialsCopy).Data
	have := outcome{lacking: found.Lacking, key: string(copied["accessKeyID"])}
	if found.Problem != nil {
		have.reason = found.Problem.Reason
		Expect(found.Problem.Message).NotTo(MatchRegexp("AKIA|s3cret|[0-9]{12}"))
	}
	Expect(have).To(Equal(want))
	Expect(copied).NotTo(HaveKey(userDataKey))
},
	Entry("are copied without a key that would replace the user data", credentialsCopy, outcome{key: firstKey}, keys("cloud", firstKey, userDataKey, "x")),
	Entry("are lacking if they never existed", credentialsCopy, outcome{v1alpha1.ReasonSecretMissing, true, ""}),
	Entry("are lacking if they never were whole", credentialsCopy, outcome{v1alpha1.ReasonSecretInvalid, true, ""}, secret("cloud", "accessKeyID", firstKey)),
	Entry("stay when their source goes", credentialsCopy, outcome{v1alpha1.ReasonSecretMissing, false, firstKey}, asCopy(keys(credentialsCopy, firstKey))),
	Entry("stay when their source breaks", credentialsCopy, outcome{v1alpha1.ReasonSecretInvalid, false, firstKey}, secret("cloud"), asCopy(keys(credentialsCopy, firstKey))),
	Entry("leave another's Secret of the copy's name", credentialsCopy, outcome{v1alpha1.ReasonNameTaken, true, rotatedKey}, keys("cloud", firstKey), keys(credentialsCopy, rotatedKey)),
	Entry("follow a new key", credentialsCopy, outcome{key: rotatedKey}, keys("cloud", rotatedKey), asCopy(keys(credentialsCopy, firstKey))),
	Entry("follow a new key after one that shows no account", credentialsCopy, outcome{key: firstKey}, keys("cloud", firstKey), asCopy(keys(credentialsCopy, oldKey))),
	Entry("stay for a key of another account", credentialsCopy, outcome{v1alpha1.ReasonSecretInvalid, false, firstKey}, keys("cloud", foreignKey), asCopy(keys(credentialsCopy, firstKey))),
	Entry("take over from an adopted class's of that account", "own", outcome{key: rotatedKey}, keys("cloud", rotatedKey), keys("own", firstKey)),
	Entry("are lacking beside an adopted class's of another account", "own", outcome{v1alpha1.ReasonSecretInvalid, true, ""}, keys("cloud", foreignKey), keys("own", firstKey)),
)

var _ = DescribeTable("The copy of user data", func(ctx SpecContext, outdated bool, want string, secrets ...*corev1.Secret) {
	k := newKeeper(secrets...)
	data := effect.UserData{
		Name: "class", Source: v1alpha1.UserDataReference{Name: "boot", Key: userDataKey}, Outdated: outdated, KubernetesVersion: "1.34.3",
		NodeLabels: map[string]string{"b": "2", "a": "1", "node-role.kubernetes.io/worker": "", "x.k8s.io/y": "z"},
		NodeTaints: []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}},
	}
	Expect(k.SyncUserData(ctx, data)).To(Succeed())
	Expect(string(stored(ctx, k, "class").Data[userDataKey])).To(Equal(want))
	Expect(k.UserDataDue(ctx, data)).To(BeFalse())
},
	Entry("has the labels that a kubelet may set", false, "1.34.3 a=1,b=2 gpu:NoSchedule <<MACHINE_NAME>>",
		secret("boot", userDataKey, "<<KUBERNETES_VERSION>> <<NODE_LABELS>> <<NODE_TAINTS>> <<MACHINE_NAME>>")),
	Entry("is not made without a source", false, ""),
	Entry("is a blank line for an outdated class without a source, so that MCM can delete its machines", true, "\n"),
	Entry("stays when its source goes", true, "old", asCopy(secret("class", userDataKey, "old"))),
	Entry("stays when its source is empty", false, "old", secret("boot", userDataKey, ""), asCopy(secret("class", userDataKey, "old"))),
	Entry("stays when its source is too large", true, "old", secret("boot", userDataKey, fmt.Sprintf("%16385s", "")), asCopy(secret("class", userDataKey, "old"))),
)

var _ = DescribeTable("User data whose copy the cache lacks", func(ctx SpecContext, fails error, want string, secrets ...*corev1.Secret) {
	k := newKeeper(append(secrets, secret("boot", userDataKey, "new"))...)
	k.Client = interceptor.NewClient(k.Client.(client.WithWatch), interceptor.Funcs{
		Get: func(context.Context, client.WithWatch, client.ObjectKey, client.Object, ...client.GetOption) error {
			return errors.New("not cached")
		},
	})
	err := k.SyncUserData(ctx, effect.UserData{Name: "class", Source: v1alpha1.UserDataReference{Name: "boot", Key: userDataKey}})
	Expect(errors.Is(err, fails)).To(BeTrue(), "%v", err)
	Expect(string(stored(ctx, k, "class").Data[userDataKey])).To(Equal(want))
},
	Entry("is copied", nil, "new"),
	Entry("renews a copy that exists after all", nil, "new", asCopy(secret("class", userDataKey, "old"))),
	Entry("leaves another's Secret of that name", ErrTaken, "theirs", secret("class", userDataKey, "theirs")),
)

var _ = DescribeTable("Removing a copy that has MCM's finalizer", func(ctx SpecContext, owner string, inherited, goes bool) {
	copied := asCopy(secret("class"))
	copied.Annotations, copied.Finalizers = map[string]string{v1alpha1.AnnotationOwnerUID: owner}, []string{world.FinalizerSecret}
	k := newKeeper(copied)
	Expect(k.Remove(ctx, []string{"class", "missing"}, inherited)).To(Succeed())
	gone := stored(ctx, k, "class").Name == ""
	Expect(gone).To(Equal(goes))
},
	Entry("takes the Worker's own", "uid", false, true),
	Entry("leaves an earlier Worker's", "earlier", false, false),
	Entry("takes one that the Worker has inherited", "earlier", true, true),
)

func kubeconfigFor(server string) []byte {
	return fmt.Appendf(nil, "{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: %q}}]}", server)
}

var _ = It("A client with the stand-in address reaches the server, under its own name and path", func(ctx SpecContext) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, "http://", r.Host, r.URL.RequestURI())
	}))
	DeferCleanup(server.Close)
	config, err := Connect(kubeconfigFor(server.URL + "/clusters/a/"))
	Expect(err).NotTo(HaveOccurred())
	c, err := rest.HTTPClientFor(config)
	Expect(err).NotTo(HaveOccurred())
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Host+"/api?watch=1", nil)
	Expect(err).NotTo(HaveOccurred())
	response, err := c.Do(request)
	Expect(err).NotTo(HaveOccurred())
	defer func() { _ = response.Body.Close() }()
	Expect(io.ReadAll(response.Body)).To(BeEquivalentTo(server.URL + "/clusters/a/api?watch=1"))
	Expect(Connect(kubeconfigFor(server.URL))).NotTo(HaveField("Host", config.Host), "a new address restarts what watches the target")
})

var _ = It("MCM's messages lose the target's address, and the list that a cache shares stays as it is", func(ctx SpecContext) {
	const said = `Drain failed: Get "https://api.example.invalid:6443/api": lookup api.example.invalid`
	k := newKeeper(asCopy(secret("shop-furrow-kubeconfig", KubeconfigKey, string(kubeconfigFor("https://api.example.invalid:6443")))))
	shared := []machinev1.Machine{{}, {Status: machinev1.MachineStatus{LastOperation: machinev1.LastOperation{Description: said}}}}
	for range 2 {
		Expect(k.Redact(ctx, shared)).To(HaveExactElements(shared[0], HaveField("Status.LastOperation.Description", `Drain failed: Get "<server>/api": lookup <server>`)))
	}
	Expect(shared[1].Status.LastOperation.Description).To(Equal(said))
})
