package cli_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/furrow-dev/furrow/internal/cli"
	"github.com/furrow-dev/furrow/internal/testenv"
	"github.com/furrow-dev/furrow/providers"
	"github.com/furrow-dev/furrow/providers/aws"
	"github.com/furrow-dev/furrow/providers/azure"
	"github.com/furrow-dev/furrow/providers/gcp"
	"github.com/furrow-dev/furrow/providers/openstack"
	"github.com/furrow-dev/furrow/providers/sim"
)

var program = cli.Program{Backends: providers.NewRegistry(sim.Backend{}, aws.Backend{}, gcp.Backend{}, azure.Backend{}, openstack.Backend{})}

// server is the one API server of this package's tests.
var server = sync.OnceValues(func() (*testenv.Env, error) { return testenv.Start(testenv.Options{}) })

type withServer struct{ *testing.M }

func (m withServer) Run() int {
	code := m.M.Run()
	if env, err := server(); err == nil && env.Stop() != nil {
		return 1
	}
	return code
}

func TestMain(m *testing.M) {
	// The seed is fixed, so that a run fails only for a change in the code. -rapid.seed tries others.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	furrow := func() { os.Exit(program.Main(signals.SetupSignalHandler(), os.Args)) }
	testscript.Main(withServer{m}, map[string]func(){
		"furrow": furrow, "kubectl-furrow": furrow, "kubectl_complete-furrow": furrow, "furrow-crashing": crashingFurrow,
	})
}

func TestCLI(t *testing.T) {
	RegisterFailHandler(Fail)
	log.SetLogger(GinkgoLogr)
	RunSpecs(t, "CLI")
}

// TestScripts runs each script in a namespace of its name, with the files of testdata/files.
func TestScripts(t *testing.T) {
	env, err := server()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	log.SetLogger(GinkgoLogr)
	cache := t.TempDir()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(script *testscript.Env) error {
			namespace := strings.TrimPrefix(filepath.Base(script.WorkDir), "script-")
			script.Setenv("NS", namespace)
			script.Setenv("KUBECONFIG", filepath.Join(script.WorkDir, "kubeconfig"))
			script.Setenv("KUBECACHEDIR", cache)
			script.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			script.Setenv("PATH", script.Getenv("PATH")+string(os.PathListSeparator)+os.Getenv("KUBEBUILDER_ASSETS"))
			config, err := clientcmd.Load(env.KubeConfig)
			if err != nil {
				return err
			}
			config.Contexts[config.CurrentContext].Namespace = namespace
			played, err := newStage(context.Background(), env.Client, namespace)
			script.Values[stageKey{}] = played
			return errors.Join(err, clientcmd.WriteToFile(*config, script.Getenv("KUBECONFIG")), os.CopyFS(script.WorkDir, os.DirFS("testdata/files")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "edit": edit, "health": health, "shows": shows, "populate": populate,
			"reconcile": onStage((*stage).reconcile), "settle": onStage((*stage).settle), "halt": onStage((*stage).halt),
		},
	})
}

// exits CODE COMMAND... runs a program and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] || strings.Contains(ts.ReadFile("stderr"), "panic: ") {
		ts.Fatalf("exit code %d, want %s and no panic", code, args[0])
	}
}

// edit FROM TO OLD NEW... copies a file with the first of each old text replaced.
func edit(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	for pairs := args[2:]; len(pairs) > 0; pairs = pairs[2:] {
		if !strings.Contains(text, pairs[0]) {
			ts.Fatalf("%s has no %q", args[0], pairs[0])
		}
		text = strings.Replace(text, pairs[0], strings.ReplaceAll(pairs[1], `\n`, "\n"), 1)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(text), 0o600))
}

// shows FILE TEXT waits until a command in the background has written the text.
func shows(ts *testscript.TestScript, _ bool, args []string) {
	NewGomega(func(message string, _ ...int) { ts.Fatalf("%s", message) }).Eventually(func() (string, error) {
		content, err := os.ReadFile(ts.MkAbs(args[0]))
		return string(content), err
	}, "5m", "100ms").Should(ContainSubstring(args[1]))
}
