package cli_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
)

// poolText is a pool as a file has it: the YAML of each field, by name.
type poolText map[string]string

// fileText is a file's pools, by name.
type fileText map[string]poolText

func newPoolText() poolText {
	return poolText{"zones": "[a, b]", "minimum": "2", "maximum": "3", "machineType": "small", "machineImage": `{name: linux, version: "1"}`}
}

const wholeSpec = "type: sim, clusterID: shop, region: north, machineController: {mode: External, stuckAfter: 0s}, "

// yaml returns a Worker with the pools, after the given fields of the spec.
func (f fileText) yaml(spec string) string {
	var pools []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		fields := []string{"name: " + name}
		for _, key := range slices.Sorted(maps.Keys(f[name])) {
			fields = append(fields, key+": "+f[name][key])
		}
		pools = append(pools, "{"+strings.Join(fields, ", ")+"}")
	}
	return fmt.Sprintf("apiVersion: furrow.dev/v1alpha1\nkind: Worker\nmetadata: {name: shop}\nspec: {%spools: [%s]}\n", spec, strings.Join(pools, ", "))
}

// fieldValues are what an edit may write. An empty value removes the field.
var fieldValues = map[string][]string{
	"machineImage": {`{name: linux, version: "1"}`, `{name: linux, version: "2"}`, `{name: linux}`},
	"machineType":  {"small", "large"},
	"architecture": {"", "amd64", "arm64"},
	"zones":        {"[a]", "[a, b]", "[b, c]"},
	"minimum":      {"0", "1", "2"},
	"maximum":      {"2", "3"},
	"volume":       {"", "{size: 50Gi}", "{type: fast}"},
	"labels":       {"", "{tier: gold}"},
	"nodeTemplate": {"", "{capacity: {cpu: 0.5}}"},
	"rollout":      {"", "{trigger: again}", "{mode: OnTrigger}"},
}

func (f fileText) drawEdit(t *rapid.T) {
	name := rapid.SampledFrom([]string{"web", "db", "gpu"}).Draw(t, "pool")
	key := rapid.SampledFrom(append(slices.Sorted(maps.Keys(fieldValues)), "drop", "drop")).Draw(t, "field")
	switch {
	case f[name] == nil:
		f[name] = newPoolText()
	case key == "drop":
		delete(f, name)
	default:
		if f[name][key] = rapid.SampledFrom(fieldValues[key]).Draw(t, "value"); f[name][key] == "" {
			delete(f[name], key)
		}
	}
}

// user runs the real kubectl and the CLI in a namespace.
type user struct {
	*modelStage
	kubeconfig string
}

func newUser(ctx SpecContext, g Gomega) user {
	env, err := server()
	g.Expect(err).NotTo(HaveOccurred())
	u := user{newModelStage(ctx, g, env.Client, "agree-"+rand.String(8)), filepath.Join(GinkgoT().TempDir(), "kubeconfig")}
	g.Expect(os.WriteFile(u.kubeconfig, env.KubeConfig, 0o600)).To(Succeed())
	return u
}

func (u user) kubectl(stdin string, args ...string) error {
	command := exec.CommandContext(u.ctx, filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"), append(args, "--kubeconfig", u.kubeconfig, "-n", u.namespace)...)
	command.Stdin, command.Env = strings.NewReader(stdin), []string{"KUBECACHEDIR=" + filepath.Join(filepath.Dir(u.kubeconfig), "cache")}
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

func (u user) apply(file string, flags ...string) error {
	return u.kubectl(file, append([]string{"apply", "-f", "-"}, flags...)...)
}

// plannedWorker is a Worker in the output of plan -o json.
type plannedWorker struct {
	actuator.Outlook
	Notes []string
	Apply struct{ Conflicts []string }
}

// plan returns the plan, and whether the command failed or found it disruptive.
func (u user) plan(file string, flags ...string) (plannedWorker, error) {
	var output bytes.Buffer
	command := program.Command()
	command.SetIn(strings.NewReader(file))
	command.SetOut(&output)
	command.SetArgs(append([]string{"plan", "-f", "-", "-o", "json", "--kubeconfig", u.kubeconfig, "-n", u.namespace}, flags...))
	err := command.ExecuteContext(u.ctx)
	var report struct{ Workers [1]plannedWorker }
	if output.Len() > 0 {
		u.Expect(json.Unmarshal(output.Bytes(), &report)).To(Succeed())
	}
	return report.Workers[0], err
}

// planAndApply holds a plan to what the apply then does to the stored Worker and to the machines.
func (u user) planAndApply(file string, planFlags, applyFlags []string) {
	before, old := u.machinesByPool(), u.worker()
	planned, outcome := u.plan(file, planFlags...)
	if len(planned.Apply.Conflicts) > 0 {
		u.Expect(u.apply(file, applyFlags...)).To(MatchError(ContainSubstring("conflict")))
		applyFlags = append(slices.Clone(applyFlags), "--force-conflicts")
	}
	u.Expect(u.apply(file, applyFlags...)).To(Succeed())
	u.rest()
	after, stored, lost := u.machinesByPool(), u.worker(), 0
	names := sets.New[string]()
	for _, pool := range slices.Concat(old.Spec.Pools, stored.Spec.Pools) {
		names.Insert(pool.Name)
	}
	u.Expect(planned.Pools).To(HaveLen(names.Len()), "the plan ended with %v", outcome)
	for _, pool := range planned.Pools {
		gone := before[pool.Name].Difference(after[pool.Name]).Len()
		lost += gone
		u.Expect([]int{before[pool.Name].Len(), after[pool.Name].Len(), gone}).To(Equal([]int{int(pool.Before), int(pool.After), int(pool.Replaced + pool.Removed)}),
			"machines before, after and gone, planned as %+v", pool)
		if equality.Semantic.DeepEqual(specOf(old, pool.Name), specOf(stored, pool.Name)) {
			u.Expect(pool.Changes).To(BeEmpty())
		} else {
			u.Expect(pool.Action).NotTo(Equal(actuator.ActionNone), "pool %s", pool.Name)
		}
	}
	u.Expect(outcome != nil).To(Equal(lost > 0), "the plan ended with %v", outcome)
}

func specOf(worker *v1alpha1.Worker, name string) *v1alpha1.Pool {
	if i := slices.IndexFunc(worker.Spec.Pools, func(pool v1alpha1.Pool) bool { return pool.Name == name }); i >= 0 {
		return &worker.Spec.Pools[i]
	}
	return nil
}

var (
	onClient = []string{"--server-side=false"}
	onServer = []string{"--server-side"}
	byGitOps = []string{"--server-side", "--field-manager=gitops"}
	byTeam   = []string{"--server-side", "--field-manager=team", "--force-conflicts"}
)

// otherWriters change the Worker between two applies of the file.
var otherWriters = map[string]func(user){
	"nobody": func(user) {},
	"a team that applies its pool": func(u user) {
		u.Expect(u.apply(fileText{"gpu": newPoolText()}.yaml(""), byTeam...)).To(Succeed())
	},
	"a person who patches the first pool": func(u user) {
		if len(u.worker().Spec.Pools) > 0 {
			u.Expect(u.kubectl("", "patch", "fw/shop", "--type=json", "-p", `[{"op":"add","path":"/spec/pools/0/volume","value":{"size":"80Gi"}},
				{"op":"add","path":"/spec/pools/0/rollout/trigger","value":"by hand"}]`)).To(Succeed())
		}
	},
	"a person who hibernates": func(u user) {
		u.Expect(u.kubectl("", "patch", "fw/shop", "--type=merge", "-p", `{"spec":{"hibernated":true}}`)).To(Succeed())
	},
}

var agreements = flag.Int("agreements", 6, "how many random histories to hold the plan to")

var _ = Describe("A plan against the cluster", func() {
	It("agrees with the real apply, over random edits", func(ctx SpecContext) {
		DeferCleanup(flag.Set, "rapid.checks", flag.Lookup("rapid.checks").Value.String())
		Expect(flag.Set("rapid.checks", fmt.Sprint(*agreements))).To(Succeed())
		ways := rapid.SampledFrom([][]string{byGitOps, onClient, onServer})
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			u, file, way := newUser(ctx, NewWithT(t)), fileText{"web": newPoolText(), "db": newPoolText()}, ways.Draw(t, "way")
			u.Expect(u.apply(file.yaml(wholeSpec), way...)).To(Succeed())
			// The plan must find the way for itself, until the user has changed it.
			var planFlags []string
			for range 3 {
				otherWriters[rapid.SampledFrom(slices.Sorted(maps.Keys(otherWriters))).Draw(t, "writer")](u)
				u.rest()
				for range rapid.IntRange(0, 3).Draw(t, "edits") {
					file.drawEdit(t)
				}
				if planFlags != nil || rapid.IntRange(0, 3).Draw(t, "another way") == 3 {
					way = ways.Draw(t, "way")
					planFlags = way
				}
				t.Log(file.yaml(wholeSpec))
				u.planAndApply(file.yaml(wholeSpec), planFlags, way)
			}
		})
	})

	It("keeps another field manager's pool, unless the apply would not", func(ctx SpecContext) {
		u, file := newUser(ctx, Default), fileText{"web": newPoolText()}.yaml(wholeSpec)
		Expect(u.apply(file, onServer...)).To(Succeed())
		otherWriters["a team that applies its pool"](u)
		u.rest()
		Expect(u.plan(file)).To(And(HaveField("Removed", BeZero()), HaveField("Notes", ConsistOf(ContainSubstring("lacks pool gpu. It stays")))))
		u.planAndApply(file, nil, onServer)
		u.planAndApply(file, onClient, onClient)
		Expect(u.machinesByPool()).NotTo(HaveKey("gpu"))
	})

	It("is refused where a policy refuses the apply", func(ctx SpecContext) {
		u, file := newUser(ctx, Default), fileText{"web": newPoolText()}.yaml(wholeSpec)
		policy, err := os.ReadFile("../../config/policy/edit-workers.yaml")
		Expect(err).NotTo(HaveOccurred())
		// The scripts share this API server, and must not meet the policy.
		scoped := string(policy) + fmt.Sprintf("  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}}\n", u.namespace)
		Expect(u.apply(scoped)).To(Succeed())
		Expect(u.apply(file)).To(Succeed())
		Expect(u.kubectl("", "patch", "fw/shop", "--type=json", "-p", `[{"op":"add","path":"/spec/pools/0/rollout/paused","value":true}]`)).To(Succeed())
		refused := MatchError(ContainSubstring("would drop a rollout.paused"))
		Eventually(u.apply, "1m").WithArguments(file, "--dry-run=server").Should(refused)
		Expect(u.plan(file)).Error().To(refused)
	})

	It("asks who applies the file, where that decides whether machines go", func(ctx SpecContext) {
		u, file := newUser(ctx, Default), fileText{"web": newPoolText()}.yaml(wholeSpec)
		Expect(u.apply(file, onServer...)).To(Succeed())
		Expect(u.apply(fileText{"web": newPoolText(), "db": newPoolText()}.yaml(wholeSpec), byGitOps...)).To(Succeed())
		u.rest()
		Expect(u.plan(file)).Error().To(MatchError(ContainSubstring("say which with --field-manager")))
		u.planAndApply(file, onServer, onServer)
		u.planAndApply(file, byGitOps, byGitOps)
		Expect(u.machinesByPool()).NotTo(HaveKey("db"))
	})
})
