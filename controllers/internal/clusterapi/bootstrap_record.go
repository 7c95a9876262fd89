package clusterapi

import (
	"encoding/json"
	"regexp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// A bootstrap provider rewrites one Secret for two reasons: a new token, which must roll nothing, and an edit of its
// config, which must roll. The data alone cannot tell them apart, since an upgrade of the provider changes it too. The
// config alone cannot either, since kubeadm's provider writes an edit into the data only with its next token. So a pool
// rolls when both have changed.

// keptEditions bounds the record. A revert to an edition that has dropped out of it rolls like any edit.
const keptEditions = 6

// bootstrapRecord is kept on the MachinePool, so that it outlasts a move and a change of FurrowMachinePool.
type bootstrapRecord struct {
	// Editions has the one for new machines first, and then earlier ones.
	Editions []edition `json:"editions"`
	// Edit is set from a change of the config until the data is known to be made from it.
	Edit *configEdit `json:"edit,omitempty"`
}

// An edition is bootstrap data from which equal machines are made. Each has a copy of its own, and so a revision.
type edition struct {
	Source string `json:"source"`
	Copy   string `json:"copy"`
	// Content is a digest of the data without its token.
	Content string `json:"content,omitempty"`
	// Config is a digest of the config that the data was made from, as read in the API version Schema.
	// It is empty while that config is not known.
	Config string `json:"config,omitempty"`
	Schema string `json:"schema,omitempty"`
}

type configEdit struct {
	Config string      `json:"config"`
	Since  metav1.Time `json:"since"`
	// Data is a digest of the data as it was once the provider had seen the edit. Any later data is made from the edit.
	Data string `json:"data,omitempty"`
}

// readBootstrapRecord takes a record that cannot be read for none, which rolls nothing.
func readBootstrapRecord(pool *clusterv1.MachinePool) (record bootstrapRecord) {
	if json.Unmarshal([]byte(pool.Annotations[annotationBootstrap]), &record) != nil {
		return bootstrapRecord{}
	}
	return record
}

func (r bootstrapRecord) store(pool *clusterv1.MachinePool) {
	encoded, _ := json.Marshal(r) // It holds only plain values.
	annotate(pool, annotationBootstrap, string(encoded))
}

// latestOf returns the last edition that came from a Secret.
func (r bootstrapRecord) latestOf(source string) (edition, bool) {
	if i := slices.IndexFunc(r.Editions, func(e edition) bool { return e.Source == source }); i >= 0 {
		return r.Editions[i], true
	}
	return edition{}, false
}

// promote makes an edition the one for new machines.
func (r *bootstrapRecord) promote(next edition) {
	if len(r.Editions) > 0 && r.Editions[0].Source != next.Source {
		r.Edit = nil
	}
	earlier := slices.DeleteFunc(slices.Clone(r.Editions), func(e edition) bool { return e.Copy == next.Copy })
	r.Editions = slices.Concat([]edition{next}, earlier[:min(len(earlier), keptEditions-1)])
}

// knows reports whether the record has already taken a config into account.
func (r bootstrapRecord) knows(config bootstrapConfig) bool {
	if r.Edit != nil {
		return r.Edit.Config == config.digest && r.Edit.Data != ""
	}
	return r.Editions[0].Config == config.digest
}

// advance takes in the config and the data as they are now. It reports whether the data belongs in the first edition's copy.
func (r *bootstrapRecord) advance(config bootstrapConfig, data []byte, now time.Time) (belongs bool) {
	current := r.Editions[0]
	written, content := shortDigest(data), shortDigest(withoutToken(data))
	changed := content != current.Content
	switch {
	case current.Schema != config.schema, current.Config == config.digest && (r.Edit == nil || !changed):
		// The config is the same, was put back in time, or cannot be compared.
		r.Edit, changed = nil, false
	case !r.knows(config):
		if r.Edit == nil || r.Edit.Config != config.digest {
			r.Edit = &configEdit{Config: config.digest, Since: metav1.NewTime(now)}
		}
		if !config.observed {
			return false
		}
		// A provider that issues no tokens writes an edit when it sees it. Other data may stem from an earlier edit.
		if r.Edit.Data = written; changed && !hasToken(data) {
			r.Edit = nil
		}
	case r.Edit.Data != written:
		r.Edit = nil
	}

	next := current
	if changed {
		next = r.editionFor(content)
	}
	if next.Content, next.Schema = content, config.schema; r.Edit == nil {
		next.Config = config.digest
	}
	r.promote(next)
	return true
}

// editionFor returns an earlier edition with that content, so that a revert keeps the machines that never left it.
func (r bootstrapRecord) editionFor(content string) edition {
	current := r.Editions[0]
	next := edition{Source: current.Source, Copy: nextBootstrapCopy(current.Copy, content)}
	if i := slices.IndexFunc(r.Editions, func(e edition) bool { return e.Source == current.Source && e.Content == content }); i >= 0 {
		next.Copy = r.Editions[i].Copy
	}
	return next
}

// behind reports whether the data is known to lack an edit.
func (r bootstrapRecord) behind() bool { return r.Edit != nil && r.Editions[0].Config != "" }

// joinToken finds kubeadm's bootstrap token in cloud-config, and in Ignition's percent-encoded files.
var joinToken = regexp.MustCompile(`token(: |%3A%20)[a-z0-9]{6}\.[a-z0-9]{16}`)

func hasToken(data []byte) bool { return joinToken.Match(data) }

func withoutToken(data []byte) []byte { return joinToken.ReplaceAll(data, nil) }

// withTokenOf gives old data the token of the present data. The join configuration follows the user's own files, so its
// token is the last.
func withTokenOf(old, present []byte) []byte {
	have, want := joinToken.FindAllSubmatchIndex(old, -1), joinToken.FindAllSubmatchIndex(present, -1)
	if len(have) == 0 || len(want) == 0 {
		return old
	}
	// The two may differ in format, so only what follows the separator is exchanged.
	const end, endOfSeparator = 1, 3
	from, to := have[len(have)-1], want[len(want)-1]
	return slices.Concat(old[:from[endOfSeparator]], present[to[endOfSeparator]:to[end]], old[from[end]:])
}
