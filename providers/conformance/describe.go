package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/internal/cloud"
)

// firstRequest is the first group of a Worker's first pool.
func firstRequest(worker *v1alpha1.Worker) providers.Request {
	return cloud.Requests(worker, worker.Spec.Pools[0])[0]
}

// varied returns a copy of the Worker with its first pool edited.
func (s Subject) varied(edit func(*v1alpha1.Pool)) *v1alpha1.Worker {
	worker := s.Worker.DeepCopy()
	edit(&worker.Spec.Pools[0])
	return worker
}

// specOf returns the providerSpec of a Worker's first group, or nil.
func (s Subject) specOf(worker *v1alpha1.Worker) json.RawMessage {
	class, err := s.Backend.Describe(firstRequest(worker))
	if err != nil {
		return nil
	}
	return class.ProviderSpec
}

func (s Subject) acceptsItsWorker() error {
	if s.Backend.Type() != s.Worker.Spec.Type {
		return fmt.Errorf("its type is %q, and the Worker's %q", s.Backend.Type(), s.Worker.Spec.Type)
	}
	worker := s.Worker.DeepCopy()
	if errs := s.Backend.Validate(worker); len(errs) > 0 {
		return errs.ToAggregate()
	}
	if !reflect.DeepEqual(worker, s.Worker) {
		return errors.New("validating changed the Worker")
	}
	_, err := s.Backend.Describe(firstRequest(worker))
	return err
}

func (s Subject) describesEveryGroup() error {
	for _, pool := range s.Worker.Spec.Pools {
		untouched := cloud.Requests(s.Worker, pool)
		for i, request := range cloud.Requests(s.Worker, pool) {
			err := s.describes(request)
			if err == nil && !reflect.DeepEqual(request, untouched[i]) {
				err = errors.New("describing changed the request")
			}
			if err != nil {
				return fmt.Errorf("pool %s, zone %q, %s: %w", pool.Name, request.Zone, request.Pool.MachineType, err)
			}
		}
	}
	return nil
}

func (s Subject) describes(request providers.Request) error {
	class, err := s.Backend.Describe(request)
	switch {
	case err != nil:
		return err
	case class.Provider == "":
		return errors.New("the class has no provider")
	case !json.Valid(class.ProviderSpec) || !bytes.HasPrefix(bytes.TrimSpace(class.ProviderSpec), []byte("{")):
		return errors.New("the providerSpec is no JSON object")
	}
	return metavalidation.ValidateLabels(class.NodeLabels, field.NewPath("NodeLabels")).ToAggregate()
}

// isDeterministic repeats often enough to catch the order of a map, and at once for the race detector.
func (s Subject) isDeterministic() error {
	for _, pool := range s.Worker.Spec.Pools {
		request := cloud.Requests(s.Worker, pool)[0]
		classes := make([]providers.Class, 64)
		var group sync.WaitGroup
		for i := range classes {
			group.Go(func() { classes[i], _ = s.Backend.Describe(request) })
		}
		group.Wait()
		for _, class := range classes {
			if !reflect.DeepEqual(class, classes[0]) {
				return fmt.Errorf("pool %s gave both %s and %s", pool.Name, classes[0].ProviderSpec, class.ProviderSpec)
			}
		}
	}
	return nil
}

// variation changes one thing about a pool's machines.
type variation struct {
	field string
	edit  func(*v1alpha1.Pool)
	// identity picks what ReadClass must then show a change in. It may be nil.
	identity func(providers.ClassIdentity) string
}

var variations = []variation{
	{"machineType", func(p *v1alpha1.Pool) { p.MachineType = another(p.MachineType) },
		func(i providers.ClassIdentity) string { return i.MachineType }},
	{"machineImage", func(p *v1alpha1.Pool) {
		p.MachineImage.ID, p.MachineImage.Name = another(p.MachineImage.ID), another(p.MachineImage.Name)
	}, func(i providers.ClassIdentity) string { return i.Image }},
	{"volume.size", func(p *v1alpha1.Pool) { volumeOf(p).Size = new(resource.MustParse("777Gi")) },
		func(i providers.ClassIdentity) string { return i.Volume }},
	{"volume.type", func(p *v1alpha1.Pool) { volumeOf(p).Type += "other" },
		func(i providers.ClassIdentity) string { return i.Volume }},
	{"zones", func(p *v1alpha1.Pool) { p.Zones = p.Zones[min(1, len(p.Zones)):] },
		func(i providers.ClassIdentity) string { return i.Zone }},
	{"volume.encrypted", func(p *v1alpha1.Pool) {
		volume := volumeOf(p)
		volume.Encrypted = new(volume.Encrypted != nil && !*volume.Encrypted)
	}, nil},
	{"dataVolumes", func(p *v1alpha1.Pool) {
		p.DataVolumes = append(p.DataVolumes, v1alpha1.DataVolume{Name: "zzz", Volume: v1alpha1.Volume{Size: new(resource.MustParse("100Gi"))}})
	}, nil},
	{"capacityType", func(p *v1alpha1.Pool) {
		p.CapacityType = map[v1alpha1.CapacityType]v1alpha1.CapacityType{
			v1alpha1.CapacityOnDemand: v1alpha1.CapacitySpot, v1alpha1.CapacitySpot: v1alpha1.CapacityOnDemand,
		}[p.CapacityType]
	}, nil},
}

// another changes the last character, which keeps most names and IDs well-formed.
func another(name string) string {
	switch {
	case name == "":
		return ""
	case strings.HasSuffix(name, "1"):
		return name[:len(name)-1] + "2"
	default:
		return name[:len(name)-1] + "1"
	}
}

func volumeOf(pool *v1alpha1.Pool) *v1alpha1.Volume {
	if pool.Volume == nil {
		pool.Volume = &v1alpha1.Volume{}
	}
	return pool.Volume
}

func (s Subject) ignoresNoField() error {
	var errs []error
	for _, variation := range variations {
		worker := s.varied(variation.edit)
		if reflect.DeepEqual(worker, s.Worker) {
			continue // A pool without zones has none to drop.
		}
		refusals := s.Backend.Validate(worker)
		switch spec := s.specOf(worker); {
		case len(refusals) > 0:
			errs = append(errs, allUnder(refusals, "spec.pools[0]."))
		case spec == nil:
			errs = append(errs, fmt.Errorf("another %s is accepted, and then cannot be described", variation.field))
		case bytes.Equal(spec, s.specOf(s.Worker)):
			errs = append(errs, fmt.Errorf("another %s is neither refused nor in the class", variation.field))
		}
	}
	return errors.Join(errs...)
}

func (s Subject) ignoresSizeAndBudget() error {
	worker := s.varied(func(pool *v1alpha1.Pool) {
		pool.Minimum, pool.Maximum, pool.Priority = pool.Minimum+1, pool.Maximum+2, pool.Priority+3
		pool.MaxSurge, pool.MaxUnavailable = new(intstr.FromString("77%")), new(intstr.FromString("33%"))
	})
	if !bytes.Equal(s.specOf(worker), s.specOf(s.Worker)) {
		return errors.New("the providerSpec changed with them")
	}
	return nil
}

func (s Subject) readsClasses() error {
	reader, ok := s.Backend.(providers.ClassReader)
	if !ok {
		return nil
	}
	if _, err := reader.ReadClass(json.RawMessage(`["not", "a", "class"]`)); err == nil {
		return errors.New("it took a list for a providerSpec")
	}
	base, err := reader.ReadClass(s.specOf(s.Worker))
	if err != nil {
		return err
	}
	for _, variation := range variations {
		worker := s.varied(variation.edit)
		if variation.identity == nil || reflect.DeepEqual(worker, s.Worker) || len(s.Backend.Validate(worker)) > 0 {
			continue
		}
		identity, err := reader.ReadClass(s.specOf(worker))
		if err != nil {
			return err
		}
		if variation.identity(identity) == variation.identity(base) {
			return fmt.Errorf("another %s still reads as %q", variation.field, variation.identity(base))
		}
	}
	return nil
}
