package cloud

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/status"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/providers/sim"
)

// Driver is MCM's driver for the simulated cloud.
type Driver struct {
	// Client reaches the control cluster with the sandbox's own identity, uncached.
	Client client.Client
	// KeepUserData stores each VM's user data, for a real node to run.
	KeepUserData bool

	// creating makes counting against the quota and creating one step. One driver serves a namespace.
	creating sync.Mutex
}

var _ driver.Driver = (*Driver)(nil)

// call is what every request has been checked for: a readable class and credentials that the cloud accepts.
type call struct {
	spec     sim.ProviderSpec
	settings Settings
	// account is the one that the credentials belong to. The VMs of any other do not exist for this call.
	account string
}

func (d *Driver) begin(ctx context.Context, class *machinev1.MachineClass, secret *corev1.Secret) (c call, err error) {
	if c.spec, err = readClass(class); err != nil {
		return c, failure(codes.InvalidArgument, "MachineClass %s: %v", class.Name, err)
	}
	for _, prefix := range []string{sim.ClusterTagPrefix, sim.RoleTagPrefix} {
		if tagValue(c.spec.Tags, prefix) == "" {
			return c, failure(codes.InvalidArgument, "MachineClass %s: providerSpec.tags needs a tag %s<name>", class.Name, prefix)
		}
	}
	if c.settings, err = ReadSettings(ctx, d.Client, class.Namespace); err != nil {
		return c, unavailable(err)
	}
	if c.settings.Denied || slices.Contains(c.settings.RevokedTokens, strings.TrimSpace(string(secret.Data["token"]))) {
		return c, failure(codes.Unauthenticated, "the simulated cloud refused the credentials")
	}
	c.account = strings.TrimSpace(string(secret.Data["account"]))
	return c, nil
}

// owns reports whether the VM is in the call's account, and carries both the cluster tag and the role tag of the class.
func (c call) owns(vm *VM) bool {
	if vm.Account != c.account {
		return false
	}
	for _, prefix := range []string{sim.ClusterTagPrefix, sim.RoleTagPrefix} {
		if _, ok := vm.Tags[prefix+tagValue(c.spec.Tags, prefix)]; !ok {
			return false
		}
	}
	return true
}

// find returns a Machine's VM, or nil. Like a real driver it goes by provider ID, and until the Machine
// has one, by name and tags.
func (d *Driver) find(ctx context.Context, c call, machine *machinev1.Machine) (*VM, error) {
	var stored corev1.ConfigMap
	if err := d.Client.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: machine.Name}, &stored); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, unavailable(err)
	}
	vm, err := ParseVM(&stored)
	if err != nil {
		return nil, failure(codes.Internal, "%v", err)
	}
	if id := machine.Spec.ProviderID; (id != "" && id == vm.id() && vm.Account == c.account) || (id == "" && c.owns(&vm)) {
		return &vm, nil
	}
	return nil, nil
}

// id is the provider ID, also of a VM that a person wrote without one.
func (vm *VM) id() string { return cmp.Or(vm.ProviderID, "sim:///"+vm.Name) }

// CreateMachine creates a VM, or returns the one that an earlier call created.
func (d *Driver) CreateMachine(ctx context.Context, req *driver.CreateMachineRequest) (*driver.CreateMachineResponse, error) {
	c, err := d.begin(ctx, req.MachineClass, req.Secret)
	if err != nil {
		return nil, err
	}
	vm, err := d.find(ctx, c, req.Machine)
	if err != nil {
		return nil, err
	}
	if vm == nil {
		vm = newVM(c.spec, req)
		vm.Account = c.account
		if err := d.create(ctx, c.settings, vm, req.Secret.Data[UserDataKey]); err != nil {
			return nil, err
		}
	}
	return &driver.CreateMachineResponse{ProviderID: vm.id(), NodeName: vm.Name}, nil
}

func newVM(spec sim.ProviderSpec, req *driver.CreateMachineRequest) *VM {
	userData := req.Secret.Data[UserDataKey]
	vm := &VM{
		Name: req.Machine.Name, Namespace: req.MachineClass.Namespace, Created: time.Now(),
		ProviderID: fmt.Sprintf("sim:///%s/%s", req.Machine.Name, rand.String(8)),
		Region:     spec.Region, Zone: cmp.Or(spec.Zone, spec.Region), Type: spec.MachineType,
		CapacityType: cmp.Or(string(spec.CapacityType), "OnDemand"), Architecture: cmp.Or(spec.Architecture, "amd64"),
		Image: spec.Image.Name, ImageVersion: spec.Image.Version, ImageID: spec.Image.ID,
		KubernetesVersion: spec.KubernetesVersion, Tags: spec.Tags,
		NodeLabels: nodeLabels(userData), NodeTaints: nodeTaints(userData), JoinSecrets: flagEntries(joinSecretFlag, userData),
	}
	if template := req.MachineClass.NodeTemplate; template != nil {
		vm.Capacity = template.Capacity
	}
	return vm
}

func (d *Driver) create(ctx context.Context, settings Settings, vm *VM, userData []byte) error {
	if settings.Invalid != nil {
		return failure(codes.InvalidArgument, "%v", settings.Invalid)
	}
	if settings.soldOut(vm) {
		return failure(codes.ResourceExhausted, "no capacity for %s machines of type %s in zone %s", vm.CapacityType, vm.Type, vm.Zone)
	}
	if settings.Quota != nil {
		d.creating.Lock()
		defer d.creating.Unlock()
		vms, err := ListVMs(ctx, d.Client, client.MatchingLabels{NamespaceLabel: vm.Namespace})
		if err != nil {
			return unavailable(err)
		}
		if len(vms) >= *settings.Quota {
			return failure(codes.ResourceExhausted, "the quota of %d VMs is used up", *settings.Quota)
		}
	}
	stored, err := vm.ConfigMap()
	if err != nil {
		return failure(codes.Internal, "%v", err)
	}
	if d.KeepUserData { // First, so that no VM is ever without it.
		if err := d.Client.Create(ctx, vm.UserDataSecret(userData)); err != nil {
			return unavailable(err)
		}
	}
	if err := d.Client.Create(ctx, stored); apierrors.IsAlreadyExists(err) {
		return failure(codes.AlreadyExists, "a VM of another owner has the name %s", vm.Name)
	} else if err != nil {
		return unavailable(err)
	}
	return nil
}

// DeleteMachine deletes a VM. Like a real driver, it returns only when the VM is gone.
func (d *Driver) DeleteMachine(ctx context.Context, req *driver.DeleteMachineRequest) (*driver.DeleteMachineResponse, error) {
	for began := time.Now(); ; {
		// Each round reads the settings again, so that shortening deleteTime releases a delete under way.
		c, err := d.begin(ctx, req.MachineClass, req.Secret)
		if err != nil {
			return nil, err
		}
		vm, err := d.find(ctx, c, req.Machine)
		if err != nil {
			return nil, err
		}
		if vm == nil {
			return &driver.DeleteMachineResponse{}, nil
		}
		left := c.settings.DeleteTime - time.Since(began)
		if left <= 0 {
			return &driver.DeleteMachineResponse{}, d.delete(ctx, vm)
		}
		select {
		case <-ctx.Done():
			return nil, failure(codes.Aborted, "%v", ctx.Err())
		case <-time.After(min(left, 2*time.Second)):
		}
	}
}

func (d *Driver) delete(ctx context.Context, vm *VM) error {
	var stored corev1.ConfigMap
	stored.Namespace, stored.Name = Namespace, vm.Name
	if err := d.Client.Delete(ctx, &stored); client.IgnoreNotFound(err) != nil {
		return unavailable(err)
	}
	return nil
}

// GetMachineStatus finds a Machine's VM.
func (d *Driver) GetMachineStatus(ctx context.Context, req *driver.GetMachineStatusRequest) (*driver.GetMachineStatusResponse, error) {
	c, err := d.begin(ctx, req.MachineClass, req.Secret)
	if err != nil {
		return nil, err
	}
	vm, err := d.find(ctx, c, req.Machine)
	if err != nil {
		return nil, err
	}
	if vm == nil {
		return nil, failure(codes.NotFound, "there is no VM %s", req.Machine.Name)
	}
	return &driver.GetMachineStatusResponse{ProviderID: vm.id(), NodeName: vm.Name}, nil
}

// ListMachines lists the VMs that carry the class's cluster tag and role tag, whichever namespace made them.
// MCM deletes those among them that have no Machine.
func (d *Driver) ListMachines(ctx context.Context, req *driver.ListMachinesRequest) (*driver.ListMachinesResponse, error) {
	c, err := d.begin(ctx, req.MachineClass, req.Secret)
	if err != nil {
		return nil, err
	}
	vms, err := ListVMs(ctx, d.Client, client.MatchingLabels{ClusterLabel: ClusterLabelValue(tagValue(c.spec.Tags, sim.ClusterTagPrefix))})
	if err != nil {
		return nil, unavailable(err)
	}
	names := map[string]string{}
	for _, vm := range vms {
		if c.owns(&vm) {
			names[vm.id()] = vm.Name
		}
	}
	return &driver.ListMachinesResponse{MachineList: names}, nil
}

// InitializeMachine tells MCM that a simulated VM needs no second step.
func (*Driver) InitializeMachine(context.Context, *driver.InitializeMachineRequest) (*driver.InitializeMachineResponse, error) {
	return nil, failure(codes.Unimplemented, "simulated VMs need no initialization")
}

// GetVolumeIDs finds none: the simulated cloud has no volumes.
func (*Driver) GetVolumeIDs(context.Context, *driver.GetVolumeIDsRequest) (*driver.GetVolumeIDsResponse, error) {
	return &driver.GetVolumeIDsResponse{}, nil
}

// MCM recovers an error's code from the square brackets in its text, so a message must bring none of its own.
var withoutBrackets = strings.NewReplacer("[", "(", "]", ")")

func failure(code codes.Code, format string, args ...any) error {
	return status.Error(code, withoutBrackets.Replace(fmt.Sprintf(format, args...)))
}

func unavailable(err error) error {
	return failure(codes.Unavailable, "the simulated cloud cannot be reached: %v", err)
}
