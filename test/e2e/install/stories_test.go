package install_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// Each story installs and uninstalls, so each runs alone.
var suite = func() *framework.Suite {
	suite := framework.NewSuite("install", bare)
	suite.Setup = removeFurrow
	return suite
}()

func (i *installation) helmInstall(chart string, args ...string) {
	defer i.route()
	i.Expect(i.helm(append([]string{"install", i.name, chart, "--namespace", i.namespace}, args...)...)).Error().NotTo(HaveOccurred())
}

func (i *installation) helmUninstall() {
	i.Expect(i.helm("uninstall", i.name, "--namespace", i.namespace)).Error().NotTo(HaveOccurred())
	for _, p := range i.pods {
		p.Stop(time.Minute)
		i.service.remove(p.webhook)
	}
}

// olderChart is the chart with one column of the Worker's CRD named differently.
func olderChart(s *framework.Story) string {
	dir := s.Sandbox.Path("older-chart")
	s.Expect(os.CopyFS(dir, os.DirFS(chart))).To(Succeed())
	path := filepath.Join(dir, "generated", "crds", "furrow.dev_workers.yaml")
	crd, err := os.ReadFile(path)
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(os.WriteFile(path, bytes.Replace(crd, []byte("name: Up-to-date"), []byte("name: Older"), 1), 0o600)).To(Succeed())
	return dir
}

var _ = suite.StoryAlone("helm upgrades, uninstalls and reinstalls in mid-roll", func(s *framework.Story) {
	s.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "platform", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}}})
	i := newInstallation(s.Ctx, s, s.Sandbox, "platform", "furrow")
	defer i.close()
	i.helmInstall(olderChart(s))
	i.start()
	worker := sample(s, s.Namespace, 2)
	i.create(worker)
	i.awaitReady(worker)

	s.Logf("an upgrade changes the CRD, and keeps the certificate")
	var crd apiextensionsv1.CustomResourceDefinition
	var before, after corev1.Secret
	var hooks admissionregistrationv1.ValidatingWebhookConfiguration
	i.get("workers.furrow.dev", &crd)
	s.Expect(crd.Spec.Versions[0].AdditionalPrinterColumns).To(ContainElement(HaveField("Name", "Older")))
	i.get("furrow-webhook-cert", &before)
	s.Expect(i.helm("upgrade", i.name, chart, "--namespace", i.namespace)).Error().NotTo(HaveOccurred())
	i.get("workers.furrow.dev", &crd)
	i.get("furrow-webhook-cert", &after)
	i.get("furrow-webhook", &hooks)
	s.Expect(crd.Spec.Versions[0].AdditionalPrinterColumns).To(ContainElement(HaveField("Name", "Up-to-date")))
	s.Expect(after.Data["tls.crt"]).To(Equal(before.Data["tls.crt"]))
	s.Expect(hooks.Webhooks).To(HaveEach(HaveField("ClientConfig.CABundle", Equal(before.Data["ca.crt"]))))

	s.Logf("both pods are admitted as restricted, and keep off the Worker's nodes")
	s.Eventually(func() ([]corev1.Pod, error) {
		var pods corev1.PodList
		err := s.Control.List(s.Ctx, &pods, client.InNamespace(i.namespace))
		return pods.Items, err
	}).Should(And(HaveLen(2), HaveEach(HaveField("Spec.NodeName", "sandbox-system"))))

	s.Logf("the roll starts, and its first machine does not join yet")
	s.SetSim("neverJoin", "2.0")
	editor := newEditor(s, worker)
	s.Eventually(func() ([]string, error) { // The webhook gives the cost up if it cannot read it within seconds.
		err := editor.patch(s.Ctx, newImage, client.DryRunAll)
		return editor.warned(), err
	}).Should(ConsistOf("this edit replaces 2 machines: 2 in pool general (machineImage.version)"))
	s.Expect(editor.patch(s.Ctx, newImage)).To(Succeed())
	s.Eventually(s.VMs).Should(ConsistOf(onImage("1.0"), onImage("1.0"), onImage("2.0")))
	// Until the surge counts as a replica, MCM would finish this group's roll just as the next manager makes its first pass.
	s.Eventually(s.MachineDeployments).Should(ContainElement(HaveField("Spec.Replicas", int32(2))))
	midRoll, err := s.VMs()
	s.Expect(err).NotTo(HaveOccurred())
	s.Go(func() {
		for ; s.Ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			s.Expect(s.VMs()).To(Or(HaveLen(2), HaveLen(3)))
		}
	})
	i.expectEnoughRights()

	i.helmUninstall()
	s.Expect(s.Control.Get(s.Ctx, client.ObjectKey{Namespace: i.namespace, Name: "furrow-manager"}, &appsv1.Deployment{})).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	expectProtected(s, i)
	s.Consistently(vmNames(s), 5*time.Second).Should(ConsistOf(namesOf(midRoll)))
	s.Expect(s.Machines()).To(And(HaveLen(3), HaveEach(HaveField("DeletionTimestamp", BeNil()))))
	s.Expect(s.MCMPods()).To(HaveLen(1))

	s.Logf("a new installation finishes the roll with the machine that the old one started")
	i.helmInstall(chart)
	i.start()
	s.SetSim("neverJoin", "")
	i.awaitReady(worker)
	s.Expect(s.VMs()).To(ConsistOf(onImage("2.0"), onImage("2.0")))
	s.Expect(vmNames(s)()).To(ContainElement(BeElementOf(namesOf(midRoll))))
	i.helmUninstall()
})

var _ = suite.StoryAlone("a scoped release serves only its Workers, whose nodes can join", func(s *framework.Story) {
	i := newInstallation(s.Ctx, s, s.Sandbox, "scoped", "furrow-blue")
	defer i.close()
	i.helmInstall(chart, "--create-namespace", "--take-ownership", "--set", "watch.namespace="+s.Namespace+",watch.labelSelector.matchLabels.shard=blue",
		"--set", "config.machineController.image=mirror.example.com/mcm:v1,config.machineController.podTemplatePatch.spec.imagePullSecrets[0].name=mirror")
	i.start()

	elsewhere := s.NewNamespace("other")
	ignored, worker := sample(s, elsewhere.Namespace, 1), sample(s, s.Namespace, 1)
	worker.Labels = map[string]string{"shard": "blue"}
	ignored.Labels = worker.Labels
	i.create(ignored)
	account := "--as=system:serviceaccount:scoped:furrow-blue-manager"
	s.Expect(i.kubectl(nil, "get", "secrets", "-n", s.Namespace, account)).Error().NotTo(HaveOccurred())
	s.Expect(i.kubectl(nil, "get", "secrets", "-n", elsewhere.Namespace, account)).Error().To(MatchError(ContainSubstring("Forbidden")))

	s.SetSim("neverJoin", "1.0")
	joinWithToken(s, worker)
	i.create(worker)
	requestKubeletCertificate(s)
	s.SetSim("neverJoin", "")
	i.awaitReady(worker)
	s.Expect(s.MCMPods()).To(ConsistOf(And(
		HaveField("Spec.ImagePullSecrets", ConsistOf(HaveField("Name", "mirror"))),
		HaveField("Spec.Containers", ContainElement(HaveField("Image", "mirror.example.com/mcm:v1"))),
	)))
	s.Expect(s.Control.Get(s.Ctx, client.ObjectKeyFromObject(ignored), ignored)).To(Succeed())
	s.Expect(ignored.Finalizers).To(BeEmpty())
	s.Expect(s.Control.Delete(s.Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}})).To(MatchError(ContainSubstring("delete the Worker first")))
	i.expectEnoughRights()
	i.helmUninstall()

	s.Logf("this manager could not keep the policies, so the chart does")
	kept := "validatingadmissionpolicies,validatingadmissionpolicybindings"
	s.Expect(i.kubectl(nil, "delete", kept, "-l", "furrow.dev/kept,app.kubernetes.io/instance!="+i.name)).Error().NotTo(HaveOccurred())
	expectProtected(s, i)
	s.Expect(i.kubectl(nil, "delete", kept, "-l", "furrow.dev/kept")).Error().NotTo(HaveOccurred())
})

func (i *installation) kustomizeInstall() {
	defer i.route()
	i.Expect(i.kubectl(nil, "apply", "-k", base)).Error().NotTo(HaveOccurred())
}

var _ = suite.StoryAlone("kustomize's two managers restart in turn under edits", func(s *framework.Story) {
	i := newInstallation(s.Ctx, s, s.Sandbox, "furrow-system", "furrow")
	defer i.close()
	i.kustomizeInstall()
	i.start()
	s.Eventually(i.leader).ShouldNot(BeEmpty())
	i.start()
	worker := sample(s, s.Namespace, 2)
	i.create(worker)
	i.awaitReady(worker)

	editor := newEditor(s, worker)
	s.Expect(editor.patch(s.Ctx, newImage)).To(Succeed())
	stopEditing := keepEditing(s, editor)
	leaders := map[string]bool{}
	for range 4 {
		i.start()
		i.stop(i.pods[0])
		s.Eventually(func() (string, error) {
			leader, err := i.leader()
			leaders[leader] = true
			return leader, err
		}).ShouldNot(BeEmpty())
	}
	edits := stopEditing()
	s.Logf("%d edits, none failed", edits)
	s.Expect(edits).To(BeNumerically(">", 4))
	delete(leaders, "")
	s.Expect(len(leaders)).To(BeNumerically(">=", 2))
	i.awaitReady(worker)
	s.Expect(s.VMs()).To(ConsistOf(onImage("2.0"), onImage("2.0")))
	i.expectEnoughRights()

	s.Logf("no uninstall takes the CRDs, with no manager and also at the second try")
	for _, p := range i.pods {
		p.Kill()
	}
	for range 2 {
		s.Expect(i.kubectl(nil, "delete", "-k", base, "--wait=false", "--ignore-not-found")).Error().To(MatchError(ContainSubstring("delete every Worker first")))
	}
	s.Expect(i.kubectl(nil, "delete", "crds", "--all", "--wait=false")).Error().To(MatchError(ContainSubstring("delete every Worker first")))
	var crds apiextensionsv1.CustomResourceDefinitionList
	s.Expect(s.Control.List(s.Ctx, &crds)).To(Succeed())
	s.Expect(crds.Items).To(And(HaveLen(5), HaveEach(HaveField("DeletionTimestamp", BeNil()))))
	expectProtected(s, i)
	s.Expect(s.Control.Get(s.Ctx, client.ObjectKeyFromObject(worker), &v1alpha1.Worker{})).To(Succeed())
	s.Expect(s.VMs()).To(HaveLen(2))
})

// expectProtected checks that the policies against deletion have outlasted an uninstall.
func expectProtected(s *framework.Story, i *installation) {
	for _, victim := range [][]string{{"crd", "machines.machine.sapcloud.io"}, {"namespace", s.Namespace}, {"machinedeployments", "--all"}} {
		// The API server goes on enforcing the uninstalled policies for a moment, and one of those may answer first.
		s.Eventually(func() error {
			_, err := i.kubectl(nil, append([]string{"delete", "-n", s.Namespace, "--wait=false"}, victim...)...)
			if err == nil {
				return StopTrying("the deletion went through")
			}
			return err
		}).Should(MatchError(MatchRegexp("ValidatingAdmissionPolicy '.*-(kept|lasting)-")), "%s", victim)
	}
}

// keepEditing changes the spec, so that each request needs the webhook. The result ends it, and counts the edits.
func keepEditing(s *framework.Story, editor *editor) (stop func() int64) {
	editing, cancel := context.WithCancel(s.Ctx)
	done := make(chan struct{})
	var edits atomic.Int64
	s.Go(func() {
		defer close(done)
		for ; editing.Err() == nil; time.Sleep(50 * time.Millisecond) {
			patch := fmt.Sprintf(`[{"op": "add", "path": "/spec/machineController/stuckAfter", "value": "%ds"}]`, 600+edits.Add(1))
			s.Expect(editor.patch(s.Ctx, patch)).To(Succeed())
		}
	})
	return func() int64 {
		cancel()
		<-done
		return edits.Load()
	}
}
