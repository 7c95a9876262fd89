package cli_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/rogpeppe/go-internal/testscript"
	lua "github.com/yuin/gopher-lua"

	"github.com/furrow-dev/furrow/api/v1alpha1"
)

var _ = It("gives each status that was recorded in the demo the health in its file's name", func() {
	paths, err := filepath.Glob("testdata/recorded/*.json")
	Expect(err).NotTo(HaveOccurred())
	Expect(paths).NotTo(BeEmpty())
	for _, path := range paths {
		object, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		want, _, _ := strings.Cut(filepath.Base(path), ".")
		Expect(argoHealth(object)).To(Equal(want), path)
	}
})

var _ = DescribeTable("gives a RolloutSequence its health", func(condition, status, reason, want string) {
	Expect(argoHealth(fmt.Appendf(nil, `{"metadata": {"generation": 1}, "status": {"observedGeneration": 1, "conditions": [
		{"type": "Ready", "status": %q, "reason": %[2]q, "message": "m"}, {"type": %q, "status": "True", "reason": %[2]q, "message": "m"}]}}`, status, reason, condition))).To(Equal(want))
},
	Entry(nil, "Ready", "True", v1alpha1.ReasonUpToDate, "Healthy"),
	Entry(nil, "Reconciling", "False", v1alpha1.ReasonRolling, "Progressing"),
	Entry(nil, "Reconciling", "False", v1alpha1.ReasonSoaking, "Suspended"),
	Entry(nil, "Reconciling", "False", v1alpha1.ReasonPaused, "Suspended"),
	Entry(nil, "Stalled", "False", v1alpha1.ReasonHalted, "Degraded"),
)

// health STATUS runs Argo CD's health check on the Worker as the actuator has left it.
func health(ts *testscript.TestScript, _ bool, args []string) {
	s := stageOf(ts)
	object, err := json.Marshal(s.worker())
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(argoHealth(object)).To(Equal(args[0]))
}

// argoHealth uses Argo CD's interpreter, with its base library only.
func argoHealth(object []byte) (string, error) {
	var decoded any
	if err := json.Unmarshal(object, &decoded); err != nil {
		return "", err
	}
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	state.Push(state.NewFunction(lua.OpenBase))
	state.Call(0, 0)
	state.SetGlobal("obj", toLua(state, decoded))
	if err := state.DoFile("../../config/argocd/health.lua"); err != nil {
		return "", err
	}
	result := state.Get(-1)
	if lua.LVAsString(state.GetField(result, "message")) == "" {
		return "", errors.New("the health has no message")
	}
	return lua.LVAsString(state.GetField(result, "status")), nil
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case float64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	default:
		return lua.LNil
	}
	return table
}
