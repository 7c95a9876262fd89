package mcmpod

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

// orphanPeriod replaces MCM's 15 minutes, so that a VM with the wrong tags is lost while one is watching.
const orphanPeriod = "30s"

// prepare writes the part's files under dir and returns its command line. MCM takes the last use of a flag,
// so the order is: the sandbox's defaults, the pod's flags, and what must differ outside a container.
func (r *Runtime) prepare(ctx context.Context, pod *corev1.Pod, part Part, dir string) ([]string, error) {
	container := containerOf(pod, part)
	flags := flagsOf(pod, container)
	if part == Driver && container == containerOf(pod, Manager) {
		flags = sharedFlags(flags)
	}
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	files := filesystem(filepath.Join(dir, "root"))
	if err := files.mountSecrets(ctx, r.Control.Client, pod, container.VolumeMounts); err != nil {
		return nil, err
	}
	control, err := r.controlKubeconfig(ctx, pod, files, flagValue(flags, "control-kubeconfig"))
	if err != nil {
		return nil, fmt.Errorf("--control-kubeconfig: %w", err)
	}
	target, err := r.targetKubeconfig(files, flagValue(flags, "target-kubeconfig"))
	if err != nil {
		return nil, fmt.Errorf("--target-kubeconfig: %w", err)
	}
	port, err := process.FreePort()
	if err != nil {
		return nil, err
	}

	args := slices.Concat(
		[]string{part.Command(), "--pod=" + pod.Namespace + "/" + pod.Name, "--namespace=" + pod.Namespace, "--leader-elect=false"},
		flags,
		[]string{"--control-kubeconfig=" + control, "--target-kubeconfig=" + target, "--address=" + process.Loopback, "--port=" + strconv.Itoa(port)},
	)
	if part == Driver {
		args = append(args, "--cloud-kubeconfig="+r.Control.KubeconfigPath, "--machine-safety-orphan-vms-period="+orphanPeriod)
	}
	return args, nil
}

func (r *Runtime) controlKubeconfig(ctx context.Context, pod *corev1.Pod, files filesystem, flag string) (string, error) {
	if flag != "" && flag != "inClusterConfig" {
		return files.find(flag)
	}
	kubeconfig, err := r.Control.ServiceAccountKubeconfig(ctx, pod.Namespace, pod.Spec.ServiceAccountName)
	if err != nil {
		return "", err
	}
	const path = "/service-account.kubeconfig"
	return files.hostPath(path), files.write(path, kubeconfig)
}

func (r *Runtime) targetKubeconfig(files filesystem, flag string) (string, error) {
	switch flag {
	case "":
		return r.Target.KubeconfigPath, nil
	case "none": // MCM's mode without a target cluster.
		return flag, nil
	default:
		return files.find(flag)
	}
}

// containerOf returns the container that stands for a part. Without one for the driver, that is the manager's.
func containerOf(pod *corev1.Pod, part Part) *corev1.Container {
	containers := pod.Spec.Containers
	if part == Autoscaler || part == Server {
		return &containers[max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == string(part) }))]
	}
	manager := max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == RoleValue }))
	if part == Driver {
		for i, c := range containers {
			// Gardener names its sidecar machine-controller-manager-<provider>, and MCM's examples machine-controller.
			if i != manager && (c.Name == string(Driver) || strings.HasPrefix(c.Name, "machine-controller")) {
				return &containers[i]
			}
		}
	}
	return &containers[manager]
}

// flagsOf returns a container's command line from its first long flag on, with $(VARIABLES) filled in.
func flagsOf(pod *corev1.Pod, container *corev1.Container) []string {
	words := slices.Concat(container.Command, container.Args)
	first := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "--") })
	if first < 0 {
		return nil
	}
	var variables []string
	for _, env := range container.Env {
		switch from := env.ValueFrom; {
		case from == nil:
			variables = append(variables, "$("+env.Name+")", env.Value)
		case from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace":
			variables = append(variables, "$("+env.Name+")", pod.Namespace)
		}
	}
	expand := strings.NewReplacer(variables...)
	flags := words[first:]
	for i, word := range flags {
		flags[i] = expand.Replace(word)
	}
	return flags
}

// sharedFlags keeps those of the manager's flags that tell a driver where to work.
func sharedFlags(flags []string) []string {
	var shared []string
	for _, name := range []string{"namespace", "control-kubeconfig", "target-kubeconfig"} {
		if value := flagValue(flags, name); value != "" {
			shared = append(shared, "--"+name+"="+value)
		}
	}
	return shared
}

// flagValue returns the last value of a flag, given as --name=value or --name value.
func flagValue(flags []string, name string) (value string) {
	for i, word := range flags {
		if rest, ok := strings.CutPrefix(word, "--"+name+"="); ok {
			value = rest
		} else if word == "--"+name && i+1 < len(flags) {
			value = flags[i+1]
		}
	}
	return value
}
