package mcmpod

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/furrow-dev/furrow/internal/sandbox/process"
)

// AutoscalerRole is the value of RoleLabel on the pod of a Managed autoscaler.
const AutoscalerRole = "cluster-autoscaler"

// The parts of an autoscaler's pod, which are named like its containers.
const (
	Autoscaler Part = "cluster-autoscaler"
	Server     Part = "server"
)

// prepareAutoscaler writes a container's files, and returns its program and arguments. Both programs take the last use of
// a flag, so the pod's own are followed by what must differ outside a container: the paths, and the ports.
func (r *Runtime) prepareAutoscaler(ctx context.Context, pod *corev1.Pod, inst *instance, part Part) (program string, args []string, _ error) {
	if r.Autoscaler == "" {
		return "", nil, errors.New("the sandbox has no autoscaler: start it with --autoscaler PROGRAM")
	}
	container, files := containerOf(pod, part), inst.filesOf(part)
	if err := errors.Join(os.RemoveAll(string(files)), files.mountSecrets(ctx, r.Control.Client, pod, container.VolumeMounts)); err != nil {
		return "", nil, err
	}
	args = slices.Clone(container.Args)
	var errs []error
	override := func(flag string, translate func(string) (string, error)) {
		value, err := translate(flagValue(container.Args, flag))
		if args = append(args, "--"+flag+"="+value); err != nil {
			errs = append(errs, fmt.Errorf("--%s: %w", flag, err))
		}
	}
	if part == Autoscaler {
		override("kubeconfig", files.find)
		override("address", inst.address)
		override("cloud-config", func(file string) (string, error) { return inst.writeCloudConfig(pod, container, files, file) })
		return r.Autoscaler, args, errors.Join(errs...)
	}
	override("target-kubeconfig", files.find)
	override("kubeconfig", func(flag string) (string, error) { return r.controlKubeconfig(ctx, pod, files, flag) })
	override("bind-address", inst.address)
	override("health-probe-bind-address", inst.address)
	override("termination-log", func(file string) (string, error) { return files.hostPath(file), files.write(file, nil) })
	return r.Furrow, args, errors.Join(errs...)
}

func (inst *instance) filesOf(part Part) filesystem {
	return filesystem(filepath.Join(inst.dir, string(part), "root"))
}

// address returns the place on loopback that stands for an address in the pod.
func (inst *instance) address(inPod string) (string, error) {
	_, port, err := net.SplitHostPort(inPod)
	if err == nil && inst.ports[port] == 0 {
		inst.ports[port], err = process.FreePort()
	}
	return process.Address(inst.ports[port]), err
}

// writeCloudConfig writes the file that the downward API makes of an annotation, with the server's address outside the pod.
func (inst *instance) writeCloudConfig(pod *corev1.Pod, container *corev1.Container, files filesystem, file string) (string, error) {
	for _, mount := range container.VolumeMounts {
		volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		if volume.DownwardAPI == nil || path.Join(mount.MountPath, volume.DownwardAPI.Items[0].Path) != file {
			continue
		}
		key := strings.TrimSuffix(strings.TrimPrefix(volume.DownwardAPI.Items[0].FieldRef.FieldPath, "metadata.annotations['"), "']")
		setting, inPod, _ := strings.Cut(pod.Annotations[key], " ")
		outside, err := inst.address(inPod)
		return files.hostPath(file), errors.Join(err, files.write(file, []byte(setting+" "+outside)))
	}
	return "", fmt.Errorf("no volume of the container holds %s", file)
}

func (inst *instance) passesProbe(ctx context.Context, probe *corev1.Probe) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(probe.TimeoutSeconds)*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+process.Address(inst.ports[probe.HTTPGet.Port.String()])+probe.HTTPGet.Path, nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

// endOf describes a process that has exited, with the message that it has left.
func (inst *instance) endOf(part Part, p *process.Process) *corev1.ContainerStateTerminated {
	ended := &corev1.ContainerStateTerminated{Reason: "Completed"}
	if exit, failed := errors.AsType[*exec.ExitError](p.Wait()); failed {
		ended.Reason, ended.ExitCode = "Error", int32(exit.ExitCode())
	}
	message, _ := os.ReadFile(inst.filesOf(part).hostPath(corev1.TerminationMessagePathDefault)) // Most leave none.
	ended.Message = string(message)
	return ended
}
