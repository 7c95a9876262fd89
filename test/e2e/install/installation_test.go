package install_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/config"
	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

// bare is a sandbox in which the tests run the managers.
var bare = sandbox.Options{NoManager: true, NoGuard: true}

// removeFurrow takes away what a sandbox installs, so that nothing but the installation under test grants a right.
func removeFurrow(ctx context.Context, box *framework.Sandbox) error {
	t := tools{ctx, box}
	if _, err := t.kubectl(nil, "delete", "crds", "--all"); err != nil {
		return err
	}
	_, withoutNamespace, _ := bytes.Cut(config.RBAC(), []byte("name: furrow-system\n"))
	_, err := t.kubectl(withoutNamespace, "delete", "-f", "-")
	return err
}

// installation plays kubelet and kube-proxy for an installed Deployment. A
// sandbox runs no containers, so each pod is a process with the pod's flags and account.
type installation struct {
	Gomega
	tools

	namespace, name string
	service         *service
	pods            []*pod
}

type pod struct {
	*process.Process
	webhook string
	preStop time.Duration
}

func newInstallation(ctx context.Context, g Gomega, box *framework.Sandbox, namespace, name string) *installation {
	listener, err := net.Listen("tcp", process.Address(0))
	g.Expect(err).NotTo(HaveOccurred())
	i := &installation{Gomega: g, tools: tools{ctx, box}, namespace: namespace, name: name, service: &service{Listener: listener}}
	go i.service.serve()
	return i
}

func (i *installation) close() {
	_ = i.service.Close()
	for _, p := range i.pods {
		p.Kill()
	}
}

func (i *installation) get(name string, into client.Object) {
	i.Expect(i.box.Control.Client.Get(i.ctx, client.ObjectKey{Namespace: i.namespace, Name: name}, into)).To(Succeed())
}

// route sends the API server to the stand-in for the Service, and must directly follow an install. The
// name in the certificate and the failure policies stay as shipped.
func (i *installation) route() {
	c, name := i.box.Control.Client, i.name+"-webhook"
	i.Expect(c.Patch(i.ctx, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: i.namespace, Name: name}},
		client.RawPatch(types.MergePatchType, []byte(`{"spec": {"type": "ExternalName", "externalName": "localhost"}}`)))).To(Succeed())
	var hooks admissionregistrationv1.ValidatingWebhookConfiguration
	i.get(name, &hooks)
	for _, hook := range hooks.Webhooks {
		hook.ClientConfig.Service.Port = new(int32(i.service.Addr().(*net.TCPAddr).Port))
	}
	i.Expect(c.Update(i.ctx, &hooks)).To(Succeed())
}

func (i *installation) address() string {
	port, err := process.FreePort()
	i.Expect(err).NotTo(HaveOccurred())
	return process.Address(port)
}

// start runs one more pod, and adds it to the Service once its startup probe passes.
func (i *installation) start() {
	var deployment appsv1.Deployment
	i.get(i.name+"-manager", &deployment)
	spec := deployment.Spec.Template.Spec
	container := spec.Containers[0]
	dir, err := os.MkdirTemp(i.box.Path(), "pod-")
	i.Expect(err).NotTo(HaveOccurred())
	kubeconfig, err := i.box.Control.ServiceAccountKubeconfig(i.ctx, i.namespace, spec.ServiceAccountName)
	i.Expect(err).NotTo(HaveOccurred())
	var settings corev1.ConfigMap
	i.get(spec.Volumes[0].ConfigMap.Name, &settings)
	i.Expect(os.WriteFile(filepath.Join(dir, "kubeconfig"), kubeconfig, 0o600)).To(Succeed())
	i.Expect(os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(settings.Data["config.yaml"]), 0o600)).To(Succeed())

	p := &pod{webhook: i.address(), preStop: time.Duration(container.Lifecycle.PreStop.Sleep.Seconds) * time.Second}
	probes := i.address()
	program, err := framework.Program("furrow")
	i.Expect(err).NotTo(HaveOccurred())
	p.Process, err = process.Start(process.Spec{Path: program, Log: i.log(), Args: append(container.Args,
		"--kubeconfig", filepath.Join(dir, "kubeconfig"), "--config", filepath.Join(dir, "config.yaml"),
		"--webhook-bind-address", p.webhook, "--health-probe-bind-address", probes, "--metrics-bind-address", i.address(),
	)})
	i.Expect(err).NotTo(HaveOccurred())
	i.pods = append(i.pods, p)
	i.Eventually(func() (*http.Response, error) {
		if p.Exited() {
			return nil, StopTrying("the manager ended:\n" + process.Tail(i.log(), 10))
		}
		response, err := http.Get("http://" + probes + container.StartupProbe.HTTPGet.Path)
		if err == nil {
			err = response.Body.Close()
		}
		return response, err
	}).WithContext(i.ctx).Should(HaveField("StatusCode", http.StatusOK))
	i.service.add(p.webhook)
}

// stop deletes a pod as Kubernetes does, and returns when it was sent SIGTERM and when it had exited.
func (i *installation) stop(p *pod) (signalled, exited time.Time) {
	i.service.remove(p.webhook)
	time.Sleep(p.preStop)
	signalled = time.Now()
	p.Signal(syscall.SIGTERM)
	err := p.Wait()
	exited = time.Now()
	i.Expect(err).NotTo(HaveOccurred(), process.Tail(i.log(), 10))
	i.pods = slices.DeleteFunc(i.pods, func(other *pod) bool { return other == p })
	return signalled, exited
}

func (i *installation) log() string {
	return i.box.Path(sandbox.LogDir, fmt.Sprint("manager_", i.namespace, ".log"))
}

// leader names the holder of the lease, or nobody.
func (i *installation) leader() (string, error) {
	var lease coordinationv1.Lease
	err := i.box.Control.Client.Get(i.ctx, client.ObjectKey{Namespace: i.namespace, Name: i.name + "-manager"}, &lease)
	return ptr.Deref(lease.Spec.HolderIdentity, ""), err
}

// expectEnoughRights fails on any request that RBAC refused, even one that the story could do without.
func (i *installation) expectEnoughRights() {
	logged, err := os.ReadFile(i.log())
	i.Expect(err).NotTo(HaveOccurred())
	for line := range bytes.Lines(logged) {
		i.Expect(string(line)).NotTo(ContainSubstring("is forbidden: User"))
	}
}
