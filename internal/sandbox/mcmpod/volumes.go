package mcmpod

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// filesystem is the directory that stands for a container's root.
type filesystem string

// hostPath never leaves the directory, whatever the path in the container is.
func (f filesystem) hostPath(inContainer string) string {
	return filepath.Join(string(f), path.Join("/", inContainer))
}

func (f filesystem) write(inContainer string, content []byte) error {
	file := f.hostPath(inContainer)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	// As with a kubelet, a running process sees the old content or the new, and never a part.
	if err := os.WriteFile(file+".next", content, 0o600); err != nil {
		return err
	}
	return os.Rename(file+".next", file)
}

func (f filesystem) find(inContainer string) (string, error) {
	if _, err := os.Stat(f.hostPath(inContainer)); err != nil {
		return "", fmt.Errorf("no Secret volume of the container holds %s", inContainer)
	}
	return f.hostPath(inContainer), nil
}

// refreshSecrets writes the files anew for a container that runs. A kubelet does not do that for a subPath.
func (f filesystem) refreshSecrets(ctx context.Context, c client.Reader, pod *corev1.Pod, container *corev1.Container) error {
	whole := slices.DeleteFunc(slices.Clone(container.VolumeMounts), func(mount corev1.VolumeMount) bool { return mount.SubPath != "" })
	return f.mountSecrets(ctx, c, pod, whole)
}

// mountSecrets writes the files that a container gets from Secrets, plain or projected.
func (f filesystem) mountSecrets(ctx context.Context, c client.Reader, pod *corev1.Pod, mounts []corev1.VolumeMount) error {
	for _, mount := range mounts {
		for _, source := range secretsOf(pod, mount.Name) {
			files, err := secretFiles(ctx, c, pod.Namespace, source)
			if err != nil {
				return fmt.Errorf("volume %s: %w", mount.Name, err)
			}
			for name, content := range files {
				if rest, ok := below(name, mount.SubPath); ok {
					if err := f.write(path.Join(mount.MountPath, rest), content); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

// below returns the part of a volume's file name that follows a mount's subPath.
func below(name, subPath string) (string, bool) {
	return strings.CutPrefix(name+"/", strings.TrimPrefix(subPath+"/", "/"))
}

func secretsOf(pod *corev1.Pod, volumeName string) []corev1.SecretProjection {
	i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == volumeName })
	var secrets []corev1.SecretProjection
	switch volume := pod.Spec.Volumes[i]; { // The API server refuses a mount without a volume.
	case volume.Secret != nil:
		secrets = append(secrets, corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: volume.Secret.SecretName},
			Items:                volume.Secret.Items, Optional: volume.Secret.Optional,
		})
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				secrets = append(secrets, *source.Secret)
			}
		}
	}
	return secrets
}

func secretFiles(ctx context.Context, c client.Reader, namespace string, source corev1.SecretProjection) (map[string][]byte, error) {
	optional := ptr.Deref(source.Optional, false)
	var secret corev1.Secret
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: source.Name}, &secret); err != nil && (!optional || !apierrors.IsNotFound(err)) {
		return nil, err
	}
	if len(source.Items) == 0 {
		return secret.Data, nil
	}
	files := map[string][]byte{}
	for _, item := range source.Items {
		if content, ok := secret.Data[item.Key]; ok {
			files[item.Path] = content
		} else if !optional {
			return nil, fmt.Errorf("the Secret %s has no key %s", source.Name, item.Key)
		}
	}
	return files, nil
}
