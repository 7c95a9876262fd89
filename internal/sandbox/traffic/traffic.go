// Package traffic runs a web server on a Worker's real nodes, and loads it through its Service from a pod on a system node.
package traffic

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/internal/sandbox/controlplane"
	"github.com/furrow-dev/furrow/internal/sandbox/kubelet"
	"github.com/furrow-dev/furrow/internal/sandbox/traffic/web"
)

// Image holds the program of package web.
const Image = "sandbox.invalid/web:v1"

// App is a Deployment behind a Service. It has no preStop hook and no PodDisruptionBudget.
type App struct {
	// Cluster is the one that the nodes join.
	Cluster         *controlplane.Cluster
	Namespace, Name string
	// Worker names the Worker on whose nodes the server runs.
	Worker string
	// Replicas defaults to 1.
	Replicas int32
	// Annotations are the Deployment's.
	Annotations map[string]string
	// ServerArgs are further flags of `web serve`.
	ServerArgs []string

	service corev1.Service
	api     kubernetes.Interface
}

// cpuShare keeps a pod out of the class BestEffort. All of a node's pods in that class share the least
// weight there is, and on a busy machine they stand still for seconds, so a request would time out.
func cpuShare() corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("20m")}}
}

// Server returns a container that serves HTTP after startTime, and is Ready from then on.
func Server(startTime time.Duration, args ...string) corev1.Container {
	return corev1.Container{
		Name: "web", Image: Image, Args: append([]string{"serve", "--start-time=" + startTime.String()}, args...), Resources: cpuShare(),
		ReadinessProbe: &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt32(web.Port)}},
			PeriodSeconds: 1, TimeoutSeconds: 5,
		},
	}
}

// Deploy creates the Deployment and the Service, and waits until the pods are Ready.
func (a *App) Deploy(ctx context.Context) (err error) {
	if a.api, err = kubernetes.NewForConfig(a.Cluster.Config); err != nil {
		return err
	}
	labels := map[string]string{"app": a.Name}
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: a.Name, Annotations: a.Annotations},
		Spec: appsv1.DeploymentSpec{Replicas: new(max(1, a.Replicas)), Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec: corev1.PodSpec{
				NodeSelector: map[string]string{v1alpha1.LabelWorker: a.Worker},
				Containers:   []corev1.Container{Server(2*time.Second, a.ServerArgs...)},
			},
		}},
	}
	a.service = corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: a.Name},
		Spec:       corev1.ServiceSpec{Selector: labels, Ports: []corev1.ServicePort{{Port: web.Port}}},
	}
	for _, object := range []client.Object{&a.service, deployment} {
		if err := a.Cluster.Client.Create(ctx, object); err != nil {
			return err
		}
	}
	return poll(ctx, "Deployment "+a.Name+" to be Ready", func(ctx context.Context) (bool, error) {
		err := a.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(deployment), deployment)
		return deployment.Status.ReadyReplicas == *deployment.Spec.Replicas, err
	})
}

// StartLoad starts the client of an App that is deployed, and waits until it sends.
func (a *App) StartLoad(ctx context.Context, perSecond int) error {
	target := net.JoinHostPort(a.service.Spec.ClusterIP, strconv.Itoa(web.Port))
	if err := a.Cluster.Client.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: a.clientName()},
		Spec: corev1.PodSpec{
			NodeSelector:  map[string]string{kubelet.SystemLabel: "true"},
			RestartPolicy: corev1.RestartPolicyNever, // A restart would forget the failures.
			Containers: []corev1.Container{{
				Name: "load", Image: Image, Args: []string{"load", "--target=" + target, fmt.Sprint("--rate=", perSecond)}, Resources: cpuShare(),
			}},
		},
	}); err != nil {
		return err
	}
	return poll(ctx, "the first requests to "+a.Name, func(ctx context.Context) (bool, error) {
		counts, err := a.Counts(ctx)
		return err == nil && counts.Served()+counts.Failed() > 0, nil
	})
}

func (a *App) clientName() string { return a.Name + "-load" }

// Counts asks the client what has become of its requests.
func (a *App) Counts(ctx context.Context) (counts web.Counts, _ error) {
	answer, err := a.api.CoreV1().Pods(a.Namespace).ProxyGet("http", a.clientName(), strconv.Itoa(web.Port), "/", nil).DoRaw(ctx)
	if err != nil {
		return counts, fmt.Errorf("asking pod %s for its counts: %w", a.clientName(), err)
	}
	err = json.Unmarshal(answer, &counts)
	return counts, err
}

func poll(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	if err := wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, 5*time.Minute, true, done); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}
