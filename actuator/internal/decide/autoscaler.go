package decide

import (
	"context"
	"strings"
	"time"

	"github.com/furrow-dev/furrow/actuator/internal/autoscaler"
	"github.com/furrow-dev/furrow/actuator/internal/effect"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// podRecheck paces the looks at the pods of an autoscaler that is down, since pods are not watched.
const podRecheck = 5 * time.Second

// runAutoscaler runs a Managed autoscaler only while the planner would serve its requests.
// Otherwise it would drain nodes that nobody removes.
func (in Input) runAutoscaler(ctx context.Context, d *Decision) error {
	installation, worker := in.Autoscaler, in.Worker
	if d.State == Displaced || d.State == Stranded {
		return nil
	}
	if d.Finalizer == DropFinalizer || !worker.Spec.ManagesAutoscaler() {
		// A suspended Worker gets one write, which stops the autoscaler.
		if worker.Spec.Suspend && d.Finalizer != DropFinalizer {
			d.Before = append(d.Before, installation.Stop(worker)...)
		} else {
			d.Before = append(d.Before, installation.Uninstall(worker)...)
		}
		return nil
	}
	if _, foreign := installation.Strangers(worker); len(foreign) > 0 {
		d.Autoscaler = &effect.Problem{Reason: v1alpha1.ReasonNameTaken, Message: strings.Join(foreign, ", ") + " exists and is not Furrow's: remove it"}
		return nil
	}
	if why := whyNoAutoscaler(worker, d); why != "" {
		d.Before = append(d.Before, installation.Stop(worker)...)
		d.Autoscaler = &effect.Problem{Reason: v1alpha1.ReasonScaledToZero, Message: "the autoscaler is stopped while " + why}
		return nil
	}
	writes, err := installation.Install(worker, in.AutoscalerSettings, in.ServerVersion, d.Sources.MountedDigest)
	if d.Before = append(d.Before, writes...); err != nil || installation.Running() {
		d.Autoscaler = &autoscaler.Responsive
		return err
	}
	pods, err := installation.Pods(ctx, in.Readers.Uncached)
	d.Autoscaler = new(installation.WhyDown(pods, in.Now))
	d.Recheck.In(podRecheck)
	return err
}

// whyNoAutoscaler returns the end of a sentence, or nothing if the autoscaler should run.
func whyNoAutoscaler(worker *v1alpha1.Worker, d *Decision) string {
	switch {
	case worker.DeletionTimestamp != nil:
		return "the Worker is being deleted"
	case worker.Spec.Hibernated:
		return "the Worker is hibernated"
	case worker.Spec.Suspend:
		return "the Worker is suspended"
	case worker.Spec.MachineController.Stopped:
		return "MCM is stopped"
	case d.State != Serving || d.standstill:
		return "the pools are left as they are"
	default:
		return ""
	}
}
