package stories_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// trust looks for the content of a Worker's Secrets wherever it must not be.
type trust struct {
	*framework.Story
	worker  *v1alpha1.Worker
	secrets []framework.Marker
}

func (t *trust) expectClean(source string, text []byte) {
	for _, secret := range t.secrets {
		t.Expect(secret.Find(text)).To(BeEmpty(), "Secret content in %s", source)
	}
}

func (t *trust) expectCleanObject(object runtime.Object) {
	text, err := json.Marshal(object)
	t.Expect(err).NotTo(HaveOccurred())
	t.expectClean(fmt.Sprintf("%T", object), text)
}

// everyCommand is each one that prints, in each format.
var everyCommand = []string{
	"status", "status -o json", "status -o yaml", "why", "why -o json", "why -o yaml", "wait",
	"plan -f -", "plan -f - -o json", "plan -f - -o yaml", "render -f -", "render -f - -o json",
}

// readCLI runs commands, one of which must tell of the state, with the Secrets in the file as they would be in a repository.
func (t *trust) readCLI(state string, commands ...string) {
	w := t.Stored(t.worker)
	items := []runtime.Object{&v1alpha1.Worker{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Worker"}, ObjectMeta: objectIn(t.Story, w.Name), Spec: w.Spec,
	}}
	for _, secret := range objectsOf(t.Story, &corev1.SecretList{}) {
		secret.GetObjectKind().SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
		items = append(items, secret)
	}
	var manifest []byte
	for _, item := range items {
		document, err := json.Marshal(item)
		t.Expect(err).NotTo(HaveOccurred())
		manifest = fmt.Appendf(manifest, "---\n%s\n", document)
	}
	var all []byte
	for _, command := range commands {
		cmd := exec.CommandContext(t.Ctx, t.Sandbox.Furrow(), append(strings.Fields(command), "-n", t.Namespace)...)
		cmd.Env = append(os.Environ(), "KUBECONFIG="+t.Sandbox.Path(sandbox.Kubeconfig))
		cmd.Stdin = strings.NewReader(string(manifest))
		out, err := cmd.CombinedOutput()
		if command != "wait" { // It fails for a stalled Worker.
			t.Expect(err).NotTo(HaveOccurred(), "furrow %s: %s", command, out)
		}
		t.expectClean("furrow "+command, out)
		all = append(all, out...)
	}
	t.Expect(string(all)).To(ContainSubstring(state))
}

// readEverythingElse also shows that each source has something to say of the Worker.
func (t *trust) readEverythingElse() {
	for _, list := range []client.ObjectList{
		&corev1.EventList{}, &v1alpha1.WorkerList{}, &machinev1.MachineClassList{}, &machinev1.MachineDeploymentList{}, &machinev1.MachineSetList{},
		&machinev1.MachineList{}, &appsv1.DeploymentList{}, &corev1.PodList{}, &corev1.NodeList{}, &corev1.ConfigMapList{},
	} {
		t.Expect(t.Control.List(t.Ctx, list)).To(Succeed())
		t.Expect(list).To(HaveField("Items", Not(BeEmpty())))
		t.expectCleanObject(list)
	}
	var copies corev1.SecretList
	t.Expect(t.Control.List(t.Ctx, &copies, client.InNamespace(t.Namespace), client.HasLabels{v1alpha1.LabelCopy})).To(Succeed())
	t.Expect(copies.Items).To(HaveLen(3))
	for _, secret := range copies.Items {
		t.expectCleanObject(&corev1.Secret{ObjectMeta: secret.ObjectMeta})
	}
	for address, sign := range map[string]string{t.Sandbox.ManagerMetrics: t.worker.Name, t.Sandbox.GuardMetrics: "furrow_guard_"} {
		metrics, err := framework.Scrape(t.Ctx, address)
		t.Expect(string(metrics), err).To(ContainSubstring(sign))
		t.expectClean("the metrics at "+address, metrics)
	}
	for component, sign := range map[string]string{sandbox.ManagerComponent: `"level":"DEBUG`, sandbox.GuardComponent: "\n"} {
		logged, err := os.ReadFile(t.Sandbox.Path(sandbox.LogDir, component+".log"))
		t.Expect(strings.Contains(string(logged), sign), err).To(BeTrue(), "the log of the %s lacks %q", component, sign)
		t.expectClean("the log of the "+component, logged)
	}
}
