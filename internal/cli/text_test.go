package cli_test

import (
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/furrow-dev/furrow/internal/cli/screen"
)

var _ = It("prints any text as JSON and YAML that shows it and reads back the same", func() {
	const hidden = "\x00\x1b\r\t\x7f\u0085\u009b\u00a0\u200b\u2028\u202e\u3164\ufe0f\ufeff\U000e0041"
	text := rapid.StringOfN(rapid.RuneFrom([]rune(hidden+"\n \"'\\:#-aé😀1")), 0, 120, -1)
	rapid.Check(GinkgoT(), func(t *rapid.T) {
		g, want := NewWithT(t), map[string][]string{"k" + text.Draw(t, "key"): {text.Draw(t, "value"), "on", "1.30"}}
		var fromJSON, fromYAML map[string][]string
		asJSON, err := screen.JSON(want)
		g.Expect(err).NotTo(HaveOccurred())
		asYAML, err := screen.YAML(want)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(strings.ContainsAny(string(asJSON)+string(asYAML), hidden)).To(BeFalse(), "%q\n%q", asJSON, asYAML)
		g.Expect(json.Unmarshal(asJSON, &fromJSON)).To(Succeed())
		g.Expect(yaml.Unmarshal(asYAML, &fromYAML)).To(Succeed())
		g.Expect([]map[string][]string{fromJSON, fromYAML}).To(HaveEach(Equal(want)))
	})
})
