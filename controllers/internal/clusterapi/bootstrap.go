package clusterapi

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "github.com/furrow-dev/furrow/api/infrastructure/v1alpha1"
	furrowv1 "github.com/furrow-dev/furrow/api/v1alpha1"
)

// conditionBootstrapData, on a FurrowMachinePool, is present and false while the data lacks an edit of its config.
const conditionBootstrapData = "BootstrapDataUpToDate"

// rewritePatience is how long other edits wait for kubeadm's provider, which issues a token every 8 to 13 minutes.
const rewritePatience = 30 * time.Minute

// bootstrapState is how a pool's bootstrap data stands in one pass.
type bootstrapState struct {
	// copyName is the copy for new machines, and copied says whether it exists.
	copyName string
	copied   bool
	// awaited is true while the provider is expected to write an edit into the data.
	awaited bool
}

// copyBootstrapData decides which edition a pool's data belongs to, and brings that edition's copy up to date.
func (r *poolReconciler) copyBootstrapData(ctx context.Context, pass *poolPass) (state bootstrapState, _ error) {
	source := bootstrapSource(pass.pool)
	if source == "" {
		return state, nil
	}
	record := readBootstrapRecord(pass.pool)
	current, err := r.currentEdition(ctx, pass, record)
	if err != nil {
		return state, err
	}
	record.promote(current)
	request := r.bootstrapCopy(pass, source, current.Copy)
	data, config, err := r.readBootstrap(ctx, pass, request, record)
	// What cannot be judged stays out of the copy, but the token must not expire meanwhile.
	request.merge = renewToken
	if err == nil && (config == nil || record.advance(*config, data[valueKey], time.Now())) {
		request.name, request.merge = record.Editions[0].Copy, nil
	}
	// The record comes before the copy. After a crash between the two, the next pass makes the copy.
	if config != nil || annotated(pass.pool, annotationBootstrap) {
		if err := r.edit(ctx, pass.pool, func() { record.store(pass.pool) }); err != nil {
			return state, err
		}
	}
	var copyErr error
	if state.copyName = request.name; data != nil {
		state.copied, copyErr = r.writeCopy(ctx, request, data)
	} else {
		state.copied, copyErr = r.hasCopy(ctx, request)
	}
	if err != nil || copyErr != nil {
		return state, gravest(err, copyErr)
	}
	return state, pass.reportEdit(&state, config != nil && record.behind(), record.Edit, hasToken(data[valueKey]))
}

// currentEdition returns the last edition of the MachinePool's Secret. Without a record, as for a pool of format 1, that
// is whichever copy the machines are made from.
func (r *poolReconciler) currentEdition(ctx context.Context, pass *poolPass, record bootstrapRecord) (edition, error) {
	source := bootstrapSource(pass.pool)
	if recorded, found := record.latestOf(source); found {
		return recorded, nil
	}
	first := edition{Source: source, Copy: bootstrapCopy(pass.entry, source)}
	live := findEntry(pass.worker, pass.entry)
	if live == nil || live.UserDataSecretRef == nil || string(live.UserDataSecretRef.Name) == first.Copy {
		return first, nil
	}
	inUse, err := find[corev1.Secret](ctx, r.uncached, pass.worker.Namespace, string(live.UserDataSecretRef.Name))
	if inUse != nil && inUse.Annotations[annotationSource] == source {
		first.Copy = inUse.Name
	}
	return first, err
}

// readBootstrap reads the data before the config, so that the data is never made from a config that the door has not seen.
func (r *poolReconciler) readBootstrap(ctx context.Context, pass *poolPass, request secretCopy, record bootstrapRecord) (secretData, *bootstrapConfig, error) {
	data, err := r.readSource(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	config, err := r.readConfig(ctx, pass.pool)
	if config != nil && !record.knows(*config) {
		// The provider may have finished with the earlier spec between the two reads.
		data, err = r.readSource(ctx, request)
	}
	return data, config, err
}

// reportEdit says that the data lacks an edit. Only kubeadm's provider is sure to write one, and only for a pool that has
// Nodes, so only then does Ready wait.
func (p *poolPass) reportEdit(state *bootstrapState, behind bool, edit *configEdit, tokens bool) error {
	if !behind {
		meta.RemoveStatusCondition(&p.status.Conditions, conditionBootstrapData)
		return nil
	}
	ref := p.pool.Spec.Template.Spec.Bootstrap.ConfigRef
	wait := problemf(infrav1.ReasonWaitingForBootstrapData, "%s %s was edited, and the pool rolls once its provider has written that into Secret %s. "+
		"kubeadm's does so with its next token, while the MachinePool has one Node for each replica. To roll without it, point the MachinePool at a new %[1]s",
		ref.Kind, ref.Name, bootstrapSource(p.pool))
	meta.SetStatusCondition(&p.status.Conditions, metav1.Condition{
		Type: conditionBootstrapData, Status: metav1.ConditionFalse, Reason: wait.reason, Message: wait.message,
	})
	if !tokens || len(p.infra.Spec.ProviderIDList) == 0 {
		return nil
	}
	state.awaited = time.Since(edit.Since.Time) < rewritePatience
	if wait.recheck = slowPoll; edit.Data == "" {
		wait.recheck = nodePoll
	}
	return wait
}

// deferRoll returns the live entry with only the new size and controls, so that an edit of both the machines and their
// bootstrap config rolls once. It defers nothing during a roll, where the edit may be what mends it.
func (p *poolPass) deferRoll(entry furrowv1.Pool, live *furrowv1.Pool) furrowv1.Pool {
	seen := p.poolStatus()
	if live == nil || seen == nil || seen.Outdated > 0 || meta.IsStatusConditionTrue(seen.Conditions, furrowv1.ConditionRollingUpdate) {
		return entry
	}
	deferred := *live.DeepCopy()
	deferred.Minimum, deferred.Maximum, deferred.Rollout, deferred.Drain = entry.Minimum, entry.Maximum, entry.Rollout, entry.Drain
	return deferred
}

func (r *poolReconciler) bootstrapCopy(pass *poolPass, source, name string) secretCopy {
	return secretCopy{
		cluster: pass.cluster, pool: pass.entry, source: source, name: name,
		pick: bootstrapData(r.backends[pass.infraCluster.Spec.Type]),
	}
}

func renewToken(old, present secretData) secretData {
	return secretData{valueKey: withTokenOf(old[valueKey], present[valueKey])}
}

// tendOldCopies keeps earlier bootstrap data able to join while a halt could return
// to it, and deletes it when the pool has settled.
func (r *poolReconciler) tendOldCopies(ctx context.Context, pass *poolPass) error {
	copies, err := r.bootstrapCopies(ctx, pass.worker.Namespace, pass.entry)
	if err != nil {
		return err
	}
	record, inUse := readBootstrapRecord(pass.pool), findEntry(pass.worker, pass.entry).UserDataSecretRef
	for _, old := range copies {
		request := r.bootstrapCopy(pass, old.Annotations[annotationSource], old.Name)
		latest, recorded := record.latestOf(request.source)
		if !recorded {
			latest.Copy = bootstrapCopy(pass.entry, request.source)
		}
		if old.Name != latest.Copy {
			request.merge = renewToken
		}
		switch {
		case old.Name == latest.Copy && request.source == bootstrapSource(pass.pool):
			continue
		case pass.settled() && inUse != nil && old.Name != string(inUse.Name):
			err = r.deleteCopy(ctx, old.Namespace, old.Name)
		case recorded || old.Name == latest.Copy:
			_, err = r.copySecret(ctx, request)
		}
		if err != nil && !isProblem(err) {
			return err
		}
	}
	return nil
}
