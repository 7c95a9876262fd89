// Record runs the real cluster autoscaler against the server, and writes their conversation for the tests to replay.
// In scene.Shop, one pod waits for the pool batch, and one node of the pool web is idle.
//
//	record PROGRAM FILE
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/scene"
	"github.com/furrow-dev/furrow/internal/testenv"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: record PROGRAM FILE")
	}
	if err := record(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func record(program, file string) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	target, err := testenv.Start(testenv.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.Stop()) }()
	shop := scene.Shop()
	if err := populate(ctx, target.Client, shop); err != nil {
		return err
	}
	answers, err := shop.Provider()
	if err != nil {
		return err
	}
	t := &tap{end: cancel}
	if t.server, err = scene.Serve(ctx, answers); err != nil {
		return err
	}
	address, err := scene.Listen(ctx, grpc.NewServer(grpc.UnknownServiceHandler(t.pass)))
	if err != nil {
		return err
	}
	if output, err := runAutoscaler(ctx, program, address, target.KubeConfig); !errors.Is(ctx.Err(), context.Canceled) {
		return fmt.Errorf("the autoscaler has removed no node: %w\n%s", err, output)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return os.WriteFile(file, t.conversation.Bytes(), 0o644)
}

func populate(ctx context.Context, target client.Client, shop *scene.Scene) error {
	var errs []error
	for _, node := range shop.Nodes {
		created := node.DeepCopy()
		errs = append(errs, target.Create(ctx, created))
		created.Spec.Taints = nil // The API server has added one for a Node that is not Ready, and no controller takes it off.
		errs = append(errs, target.Update(ctx, created))
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "job"}, Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "main", Image: "any"}}, NodeSelector: map[string]string{v1alpha1.LabelPool: "batch"},
	}}
	errs = append(errs, target.Create(ctx, pod))
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
	return errors.Join(append(errs, target.Status().Update(ctx, pod))...)
}

func runAutoscaler(ctx context.Context, program, address string, kubeconfig []byte) ([]byte, error) {
	dir, err := os.MkdirTemp("", "furrow-record-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	cloud, target := filepath.Join(dir, "cloud"), filepath.Join(dir, "kubeconfig")
	if err := errors.Join(os.WriteFile(cloud, []byte("address: "+address), 0o600), os.WriteFile(target, kubeconfig, 0o600)); err != nil {
		return nil, err
	}
	return exec.CommandContext(ctx, program, "--cloud-provider=externalgrpc", "--cloud-config="+cloud, "--kubeconfig="+target, "--address=127.0.0.1:0",
		"--leader-elect=false", "--write-status-configmap=false", "--scan-interval=5s", "--scale-down-delay-after-add=0s").CombinedOutput()
}

// tap passes calls on one at a time, so that a replay in the same order meets the same state.
type tap struct {
	server *grpc.ClientConn
	// end is called at the second loop after a node has been removed.
	end func()

	mu           sync.Mutex
	conversation bytes.Buffer
	removed      bool
	loopsSince   int
}

func (t *tap) pass(_ any, stream grpc.ServerStream) error {
	var message emptypb.Empty
	if err := stream.RecvMsg(&message); err != nil {
		return err
	}
	method, _ := grpc.MethodFromServerStream(stream)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.removed && path.Base(method) == "Refresh" {
		t.loopsSince++
	}
	if t.removed = t.removed || path.Base(method) == "NodeGroupDeleteNodes"; t.loopsSince >= 2 {
		t.end()
		return context.Canceled
	}
	exchange, err := scene.Call(stream.Context(), t.server, method, message.ProtoReflect().GetUnknown())
	if err := json.NewEncoder(&t.conversation).Encode(exchange); err != nil {
		return err
	}
	if err != nil {
		return err
	}
	message.ProtoReflect().SetUnknown(exchange.Answer)
	return stream.SendMsg(&message)
}
