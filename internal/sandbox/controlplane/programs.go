package controlplane

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Programs holds the paths of a control plane's programs.
type Programs struct {
	Etcd, APIServer, ControllerManager, Scheduler, Kubectl string
}

// FindPrograms returns the programs of the first of dirs that has them all, so that versions are not mixed.
// An empty entry stands for PATH.
func FindPrograms(dirs ...string) (Programs, error) {
	var misses []string
	for _, dir := range dirs {
		programs, err := programsIn(dir)
		if err == nil {
			return programs, nil
		}
		misses = append(misses, err.Error())
	}
	return Programs{}, errors.New(strings.Join(misses, "; "))
}

func programsIn(dir string) (Programs, error) {
	var p Programs
	for _, program := range []struct {
		name string
		path *string
	}{
		{"etcd", &p.Etcd},
		{"kube-apiserver", &p.APIServer},
		{"kube-controller-manager", &p.ControllerManager},
		{"kube-scheduler", &p.Scheduler},
		{"kubectl", &p.Kubectl},
	} {
		var err error
		if *program.path, err = Find(program.name, dir); err != nil {
			return Programs{}, err
		}
	}
	return p, nil
}

// Find returns the absolute path of a program in the first of dirs that has it. An empty entry stands for PATH.
func Find(name string, dirs ...string) (string, error) {
	var searched []string
	for _, dir := range dirs {
		candidate, place := name, "PATH"
		if dir != "" {
			candidate, place = dir+string(filepath.Separator)+name, dir
		}
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
		searched = append(searched, place)
	}
	return "", fmt.Errorf("%s is not in %s", name, strings.Join(searched, " or "))
}
