package provider_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/scene"
)

// The questions are the bytes of cluster autoscaler 1.34.5, and the answers those on which it acted. make record-autoscaler records them anew.
var _ = It("gives the real autoscaler the answers that made it add a node and remove one", func(ctx context.Context) {
	recorded, err := os.ReadFile("testdata/conversation.jsonl")
	Expect(err).NotTo(HaveOccurred())
	p := serve(scene.Shop())
	conn, err := scene.Serve(ctx, p)
	Expect(err).NotTo(HaveOccurred())
	defer conn.Close()

	var methods []string
	for line := range bytes.Lines(recorded) {
		var want scene.Exchange
		Expect(json.Unmarshal(line, &want)).To(Succeed())
		got, _ := scene.Call(ctx, conn, want.Method, want.Question) // The error's code is part of the exchange.
		Expect(json.Marshal(got)).To(MatchJSON(line), "call %d", len(methods)+1)
		methods = append(methods, path.Base(want.Method))
	}
	Expect(methods).To(ContainElements("Refresh", "NodeGroups", "NodeGroupForNode", "NodeGroupTargetSize", "NodeGroupNodes",
		"NodeGroupTemplateNodeInfo", "NodeGroupGetOptions", "NodeGroupIncreaseSize", "NodeGroupDeleteNodes"))
	Expect(p.requests(ctx)).To(ConsistOf("batch-a: size 1", MatchRegexp("^web-a-[01]: remove$")))
})
