package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/furrow-dev/furrow/internal/sandbox"
	"github.com/furrow-dev/furrow/test/e2e/framework"
)

const auditLog = "audit.log"

// auditPolicy logs each write that the manager asks for. That includes those that change nothing, and so never reach etcd.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseComplete]
rules:
- level: Metadata
  users: ["system:serviceaccount:furrow-system:furrow-manager"]
  verbs: [create, update, patch, delete, deletecollection]
`

// auditManager returns the API server's flags for an audit log in dir.
func auditManager(dir string) ([]string, error) {
	policy := filepath.Join(dir, "audit-policy.yaml")
	return []string{"--audit-policy-file=" + policy, "--audit-log-path=" + filepath.Join(dir, auditLog), "--audit-log-maxsize=100000"},
		os.WriteFile(policy, []byte(auditPolicy), 0o600)
}

// write is an entry of the audit log.
type write struct {
	Verb, RequestURI string
	ObjectRef        struct{ Resource, Subresource, Namespace, Name string }
	At               time.Time `json:"requestReceivedTimestamp"`
}

// readLogs judges what the manager has logged and written, once it has ended.
func (s *soak) readLogs(dir string) error {
	logged, err := os.ReadFile(s.box.Path(sandbox.LogDir, sandbox.ManagerComponent+".log"))
	if err != nil {
		return err
	}
	s.record.scan("the manager's log", logged)
	audited, err := os.ReadFile(filepath.Join(dir, auditLog)) //nolint:gosec // A directory of its own.
	if err != nil {
		return err
	}
	if len(audited) == 0 {
		return fmt.Errorf("the audit log in %s has no write of the manager", dir)
	}
	for line := range bytes.Lines(audited) {
		var w write
		if err := json.Unmarshal(line, &w); err != nil {
			return fmt.Errorf("reading the audit log: %w", err)
		}
		for _, u := range s.users {
			if u.namespace == w.ObjectRef.Namespace {
				s.judge.ask(u.namespace, func(site *site) bool { site.judgeWrite(w, u.frozen); return true })
			}
		}
	}
	for _, u := range s.users {
		s.judge.ask(u.namespace, func(site *site) bool {
			for _, period := range site.periods {
				s.record.count(alsoSeen, "seconds for which a Worker was settled", int(period[1].Sub(period[0]).Seconds()))
			}
			return true
		})
	}
	return nil
}

func (s *site) judgeWrite(w write, frozen map[string]time.Time) {
	what := fmt.Sprintf("%s %s at %s", w.Verb, w.RequestURI, w.At.Local().Format("15:04:05.000"))
	s.check(onlyItsOwn, !strings.HasPrefix(w.ObjectRef.Name, foreignName) && w.Verb != "deletecollection", s.name, "%s", what)
	s.check(quietAtRest, !s.settledAt(w.At) || s.tellsOutage(w), s.name, "%s", what)
	if w.ObjectRef.Resource == "pods" {
		thawed, wasFrozen := frozen[w.ObjectRef.Name]
		s.count(alsoSeen, "restarts of MCM", 1)
		// A thawed MCM takes a moment to show that it works.
		s.check(healthyMCMRuns, wasFrozen && w.At.Before(thawed.Add(3*watchLag)), s.name, "%s", what)
	}
}

// readOutputs looks for the marker in the metrics and in what the CLI prints.
func (s *soak) readOutputs(ctx context.Context) error {
	metrics, err := framework.Scrape(ctx, s.box.ManagerMetrics)
	if err != nil {
		return err
	}
	s.record.scan("the metrics", metrics)
	for _, command := range []string{"status -A", "status -A -o yaml", "why -A", "why -A -o json"} {
		args := append(strings.Fields(command), "--kubeconfig", s.box.Path(sandbox.Kubeconfig))
		out, err := exec.CommandContext(ctx, s.box.Furrow(), args...).CombinedOutput() //nolint:gosec // The program under test.
		if err != nil {
			return fmt.Errorf("furrow %s: %w: %s", command, err, out)
		}
		s.record.scan("furrow "+command, out)
	}
	return nil
}
