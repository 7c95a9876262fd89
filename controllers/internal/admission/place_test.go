package admission

import (
	"context"
	"os"
	"strings"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/actuator"
	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/azure"
)

var _ = DescribeTable("An edit of Azure's resourceGroup, while VMs run in the group shop,", func(ctx context.Context, from, to string, want OmegaMatcher) {
	content, err := os.ReadFile("../../../providers/azure/testdata/worker.yaml")
	Expect(err).NotTo(HaveOccurred())
	in := func(group string) *v1alpha1.Worker {
		worker := &v1alpha1.Worker{}
		Expect(yaml.Unmarshal([]byte(strings.Replace(string(content), "resourceGroup: shop", "resourceGroup: "+group, 1)), worker)).To(Succeed())
		worker.Namespace, worker.UID = "shop", "uid"
		for i := range worker.Spec.Pools {
			worker.Spec.Pools[i].UserDataSecretRef = &v1alpha1.UserDataReference{Name: "join"}
		}
		return worker
	}
	backends := providers.NewRegistry(azure.Backend{})
	objects, err := actuator.Render(in("shop"), backends)
	Expect(err).NotTo(HaveOccurred())
	md := objects[len(objects)-1].(*machinev1.MachineDeployment)
	named := metav1.ObjectMeta{Namespace: md.Namespace, Name: "running", Labels: md.Spec.Template.Labels}
	machine := &machinev1.Machine{ObjectMeta: named, Spec: md.Spec.Template.Spec}
	machine.Spec.ProviderID = "azure:///running"
	set := &machinev1.MachineSet{ObjectMeta: named, Spec: machinev1.MachineSetSpec{Selector: md.Spec.Selector, Template: md.Spec.Template}}
	reader := fake.NewClientBuilder().WithScheme(env.Scheme).WithObjects(append(objects, set, machine)...).Build()

	edited := in(to)
	edited.Spec.Suspend = true
	_, err = workers{reader: reader, backends: backends}.ValidateUpdate(ctx, in(from), edited)
	Expect(err).To(want)
},
	Entry("is refused by field", "shop", "other", MatchError(ContainSubstring("spec.providerConfig.resourceGroup"))),
	Entry("may change only the case", "shop", "SHOP", Succeed()),
	Entry("may be taken back", "other", "shop", Succeed()),
	Entry("that is stored does not stop other edits", "other", "other", Succeed()),
)
