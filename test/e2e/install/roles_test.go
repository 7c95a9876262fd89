package install_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/furrow-dev/furrow/internal/sandbox/process"
	"github.com/furrow-dev/furrow/internal/testenv"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const team = "team"

var (
	reading      = []string{"get", "list", "watch"}
	writing      = []string{"get", "list", "watch", "create", "update", "patch", "delete"}
	mcmKinds     = []string{"machineclasses.machine.sapcloud.io", "machinedeployments.machine.sapcloud.io", "machinesets.machine.sapcloud.io", "machines.machine.sapcloud.io"}
	builtInRoles = []string{"view", "edit", "admin"}
)

// Each person is named after the role that they have in the team's namespace.
var _ = Describe("The roles for people", Ordered, func() {
	var env *testenv.Env

	// verbs returns what the API server lets a person do with a resource.
	verbs := func(ctx context.Context, person, namespace, resource, subresource string) (allowed []string) {
		kind := schema.ParseGroupResource(resource)
		for _, verb := range append(slices.Clone(writing), "deletecollection") {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: person, ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: namespace, Verb: verb, Group: kind.Group, Resource: kind.Resource, Subresource: subresource,
			}}}
			Expect(env.Client.Create(ctx, review)).To(Succeed())
			if review.Status.Allowed {
				allowed = append(allowed, verb)
			}
		}
		return allowed
	}
	eventually := func(ctx context.Context, actual any) AsyncAssertion {
		return Eventually(ctx, actual).WithTimeout(3 * time.Minute).WithPolling(200 * time.Millisecond)
	}
	expectVerbs := func(ctx context.Context, person, resource string, want []string) {
		GinkgoHelper()
		eventually(ctx, func() []string { return verbs(ctx, person, team, resource, "") }).Should(ConsistOf(want), "%s on %s", person, resource)
	}
	install := func(ctx context.Context, all objects) {
		for _, key := range []string{"ClusterRole/furrow-view", "ClusterRole/furrow-edit"} {
			Expect(env.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(all[key]), client.FieldOwner("test"))).To(Succeed())
		}
	}
	login := func(person string) (client.Client, string) {
		user, err := env.AddUser(envtest.User{Name: person}, nil)
		Expect(err).NotTo(HaveOccurred())
		kubeconfig, err := user.KubeConfig()
		Expect(err).NotTo(HaveOccurred())
		path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
		Expect(os.WriteFile(path, kubeconfig, 0o600)).To(Succeed())
		c, err := client.New(user.Config(), client.Options{Scheme: env.Scheme})
		Expect(err).NotTo(HaveOccurred())
		return c, path
	}

	BeforeAll(func(ctx context.Context) {
		var err error
		env, err = testenv.Start(testenv.Options{ControllerManager: true})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(env.Stop)
		Expect(env.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: team}})).To(Succeed())
		for _, role := range append(slices.Clone(builtInRoles), "furrow-edit") {
			Expect(env.Client.Create(ctx, &rbacv1.RoleBinding{
				ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: role},
				RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role}},
			})).To(Succeed())
		}
		Expect(env.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "auditor"},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "auditor"}},
		})).To(Succeed())
	})

	It("are labelled alike by the chart and by kustomize", func(ctx context.Context) {
		helm, kustomize := parse(template(ctx)), overlay(ctx, "resources: [config/default]")
		for key, object := range helm {
			for _, role := range builtInRoles {
				label := "rbac.authorization.k8s.io/aggregate-to-" + role
				if object.GetKind() == "ClusterRole" {
					Expect(kustomize[key].GetLabels()[label]).To(Equal(object.GetLabels()[label]), key)
				}
			}
		}
	})

	It("let view, edit and admin read in their namespace, and write nothing", func(ctx context.Context) {
		install(ctx, parse(template(ctx)))
		for _, person := range builtInRoles {
			for _, resource := range append(slices.Clone(mcmKinds), "workers.furrow.dev") {
				expectVerbs(ctx, person, resource, reading)
				Expect(verbs(ctx, person, "default", resource, "")).To(BeEmpty())
			}
			Expect(verbs(ctx, person, "", "rolloutsequences.furrow.dev", "")).To(BeEmpty())
		}
		Expect(verbs(ctx, "auditor", "", "rolloutsequences.furrow.dev", "")).To(ConsistOf(reading))
		Expect(verbs(ctx, "view", team, "secrets", "")).To(BeEmpty())
		// MCM writes a cloud's errors into its log as well as into its objects.
		Expect(verbs(ctx, "view", team, "pods", "log")).To(ContainElement("get"))
	})

	It("do not let admin hand out furrow-edit", func(ctx context.Context) {
		admin, _ := login("admin")
		bind := func(role string) error {
			return admin.Create(ctx, &rbacv1.RoleBinding{
				ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: "colleague"},
				RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "colleague"}},
			}, client.DryRunAll)
		}
		Expect(bind("furrow-view")).To(Succeed())
		Expect(bind("furrow-edit")).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
	})

	It("keep Workers from edit, since one brings an account with rights that edit lacks, and let view follow one", func(ctx context.Context) {
		editor, _ := login("edit")
		owner, _ := login("furrow-edit")
		worker := sample(Default, team, 1)
		_, target := login("nobody")
		kubeconfig, err := os.ReadFile(target)
		Expect(err).NotTo(HaveOccurred())
		Expect(editor.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: string(worker.Spec.KubeconfigSecretRef.Name)}, Data: map[string][]byte{"value": kubeconfig},
		})).To(Succeed())
		Expect(editor.Create(ctx, worker.DeepCopy())).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
		Expect(owner.Create(ctx, worker)).To(Succeed())

		program, err := framework.Program("furrow")
		Expect(err).NotTo(HaveOccurred())
		dir := GinkgoT().TempDir()
		Expect(os.WriteFile(filepath.Join(dir, "kubeconfig"), env.KubeConfig, 0o600)).To(Succeed())
		manager, err := process.Start(process.Spec{Path: program, Log: filepath.Join(dir, "log"), Args: []string{
			"manager", "--kubeconfig", filepath.Join(dir, "kubeconfig"), "--leader-elect=false",
		}})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(manager.Kill)
		eventually(ctx, func() []string {
			return verbs(ctx, "system:serviceaccount:team:furrow-machine-controller-manager", team, "machines.machine.sapcloud.io", "")
		}).Should(ContainElements("create", "delete"))

		_, viewer := login("view")
		for command, want := range map[string]string{"status": "general", "why": "general", "history": "pool general"} {
			eventually(ctx, func() (string, error) {
				out, err := tools{ctx: ctx}.run(nil, program, command, "--namespace", team, "--kubeconfig", viewer)
				return string(out), err
			}).Should(ContainSubstring(want), command)
		}
	})

	It("let edit and admin write Workers when told to, but no status and no sequence", func(ctx context.Context) {
		install(ctx, parse(template(ctx, "--set", "aggregateRoles.edit=true")))
		for _, person := range []string{"edit", "admin"} {
			expectVerbs(ctx, person, "workers.furrow.dev", writing)
			Expect(verbs(ctx, person, team, "workers.furrow.dev", "status")).To(BeEmpty())
			Expect(verbs(ctx, person, team, "machines.machine.sapcloud.io", "")).To(ConsistOf(reading))
			Expect(verbs(ctx, person, "", "rolloutsequences.furrow.dev", "")).To(BeEmpty())
		}
		Expect(verbs(ctx, "view", team, "workers.furrow.dev", "")).To(ConsistOf(reading))
	})

	It("leave MCM's kinds to whoever installs their CRDs, and can be turned off", func(ctx context.Context) {
		install(ctx, parse(template(ctx, "--set", "crds.mcm=false")))
		for _, resource := range mcmKinds {
			expectVerbs(ctx, "view", resource, nil)
		}
		expectVerbs(ctx, "view", "workers.furrow.dev", reading)
		install(ctx, parse(template(ctx, "--set", "aggregateRoles.view=false")))
		for _, person := range builtInRoles {
			expectVerbs(ctx, person, "workers.furrow.dev", nil)
		}
	})
})
