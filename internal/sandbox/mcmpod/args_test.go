package mcmpod

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestMCMPod(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "MCM pods")
}

var _ = DescribeTable("The container of each part",
	func(names []string, manager, driver string) {
		var pod corev1.Pod
		for _, name := range names {
			pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: name})
		}
		Expect(containerOf(&pod, Manager).Name).To(Equal(manager))
		Expect(containerOf(&pod, Driver).Name).To(Equal(driver))
	},
	Entry("Furrow's", []string{"driver", RoleValue}, RoleValue, "driver"),
	Entry("Gardener's", []string{RoleValue, "proxy", RoleValue + "-provider-aws"}, RoleValue, RoleValue+"-provider-aws"),
	Entry("a placeholder", []string{"pause", "proxy"}, "pause", "pause"),
)

var _ = DescribeTable("A container's flags",
	func(container corev1.Container, want ...string) {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}}
		Expect(flagsOf(pod, &container)).To(HaveExactElements(want))
	},
	Entry("span command and args", corev1.Container{Command: []string{"./mcm", "--v=2"}, Args: []string{"--port", "1"}}, "--v=2", "--port", "1"),
	Entry("are none in a placeholder", corev1.Container{Command: []string{"sh", "-c", "sleep infinity"}}),
	Entry("have their variables filled in", corev1.Container{
		Args: []string{"--namespace=$(NS)", "--v=$(LEVEL)"},
		Env: []corev1.EnvVar{
			{Name: "LEVEL", Value: "3"},
			{Name: "NS", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}}},
		},
	}, "--namespace=shop", "--v=3"),
)

var _ = It("A driver without a container takes only the manager's whereabouts", func() {
	Expect(sharedFlags([]string{"--safety-up=2", "--namespace=a", "--namespace", "b", "--target-kubeconfig=/k"})).
		To(Equal([]string{"--namespace=b", "--target-kubeconfig=/k"}))
})

var _ = It("A path in a container stays in its directory", func() {
	Expect(filesystem("/pod").hostPath("../../etc/passwd")).To(Equal("/pod/etc/passwd"))
})

var _ = DescribeTable("A subPath",
	func(name, subPath string, mounted bool) {
		_, ok := below(name, subPath)
		Expect(ok).To(Equal(mounted))
	},
	Entry(nil, "kubeconfig", "", true), Entry(nil, "kubeconfig", "kubeconfig", true),
	Entry(nil, "dir/kubeconfig", "dir", true), Entry(nil, "kubeconfig", "kube", false),
)
