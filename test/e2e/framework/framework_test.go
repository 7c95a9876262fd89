package framework_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/test/e2e/framework"
)

var topLevelRan bool

func TestFramework(t *testing.T) {
	framework.Run(t, "Framework")
	if config, _ := GinkgoConfiguration(); !topLevelRan && len(config.FocusStrings)+len(config.SkipStrings) == 0 {
		t.Error("a top-level It was dropped")
	}
}

var _ = It("runs a top-level It", func() { topLevelRan = true })

var _ = It("finds a marker however it is spelt, and nothing else", func() {
	const marker = framework.Marker("marker-0123456789")
	for lead := range 3 {
		text := []byte(strings.Repeat("x", lead) + string(marker) + " and more")
		for _, spelt := range []string{string(text), base64.StdEncoding.EncodeToString(text), fmt.Sprintf("%d", text), fmt.Sprintf("%x", text)} {
			Expect(marker.Find([]byte("error: "+spelt))).NotTo(BeEmpty(), spelt)
		}
	}
	Expect(marker.Find([]byte("marker-9876543210"))).To(BeEmpty())
})
