package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/internal/sandbox/controlplane"
	"github.com/furrow-dev/furrow/internal/sandbox/kubelet"
)

// Release is a shipped chart, as Helm has installed it on real nodes.
type Release struct {
	// Name is also the chart's.
	Name, Namespace string
	Cluster         *controlplane.Cluster
	// values are all that differs from the chart's defaults, each as KEY=JSON.
	values []string
}

// Releases returns the manager's and the guard's, unless one is left out or the nodes are simulated.
func (s *Sandbox) Releases() (releases []Release) {
	// Otherwise a guard, or one Worker's MCM, would land on another Worker's nodes.
	const onSystemNodes = `{"` + kubelet.SystemLabel + `":"true"}`
	if s.managerInPods() {
		args, _ := json.Marshal(append([]string{}, s.opts.ManagerArgs...)) // Strings always encode.
		releases = append(releases, Release{Name: "furrow", Namespace: "furrow-system", Cluster: s.Control, values: []string{
			"config.machineController.podTemplatePatch.spec.nodeSelector=" + onSystemNodes, "extraArgs=" + string(args),
		}})
	}
	if s.opts.RealNodes && !s.opts.NoGuard {
		releases = append(releases, Release{Name: guardName, Namespace: guardName, Cluster: s.Target, values: []string{"nodeSelector=" + onSystemNodes}})
	}
	return releases
}

func (s *Sandbox) managerInPods() bool { return s.opts.RealNodes && !s.opts.NoManager }

// Helm runs `helm install` or `helm upgrade` for a release, with further flags.
func (s *Sandbox) Helm(ctx context.Context, verb string, release Release, flags ...string) error {
	args := []string{
		verb, release.Name, filepath.Join(s.real.assets.Charts, release.Name), "--namespace", release.Namespace, "--kubeconfig", release.Cluster.KubeconfigPath,
	}
	for _, value := range release.values {
		args = append(args, "--set-json", value)
	}
	cmd := exec.CommandContext(ctx, s.real.assets.Helm, slices.Concat(args, flags)...)
	// None of the person's own HELM_ settings, which could name another cluster.
	cmd.Env = []string{"HOME=" + s.Path(stateDir), "PATH=" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("helm %s %s: %w: %s", verb, release.Name, err, out)
	}
	return nil
}

func (s *Sandbox) installCharts(ctx context.Context, cluster *controlplane.Cluster) error {
	for _, release := range s.Releases() {
		if release.Cluster == cluster {
			if err := s.Helm(ctx, "install", release, "--create-namespace"); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitReleases waits until every replica is Ready. A container that exits, as on a wrong flag, fails the start.
func (s *Sandbox) awaitReleases(ctx context.Context) error {
	for _, release := range s.Releases() {
		if err := waitFor(ctx, "the pods of the chart "+release.Name, func(ctx context.Context) bool {
			if err := release.crashed(ctx); err != nil {
				s.fail(err)
			}
			return release.ready(ctx)
		}); err != nil {
			return err
		}
	}
	return nil
}

func (r Release) ready(ctx context.Context) bool {
	var list appsv1.DeploymentList
	return r.Cluster.Client.List(ctx, &list, client.InNamespace(r.Namespace)) == nil && len(list.Items) > 0 &&
		!slices.ContainsFunc(list.Items, func(d appsv1.Deployment) bool { return d.Status.ReadyReplicas < *d.Spec.Replicas })
}

func (r Release) crashed(ctx context.Context) error {
	var pods corev1.PodList
	_ = r.Cluster.Client.List(ctx, &pods, client.InNamespace(r.Namespace)) // The caller asks again.
	for _, pod := range pods.Items {
		for _, container := range pod.Status.ContainerStatuses {
			if ended := container.LastTerminationState.Terminated; ended != nil {
				return fmt.Errorf("furrow %s ended (exit status %d) in pod %s: %s", container.Name, ended.ExitCode, pod.Name, ended.Message)
			}
		}
	}
	return nil
}
