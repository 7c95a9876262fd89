package scene

import (
	"context"
	"errors"
	"net"

	machinev1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/furrow-dev/furrow/api/v1alpha1"
	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/protocol"
	"github.com/furrow-dev/furrow/controllers/autoscaler/internal/provider"
)

// Provider answers from a copy of the scene in memory. No manager serves its requests, so its answers depend on the calls alone.
func (s *Scene) Provider() (*provider.Provider, error) {
	scheme := runtime.NewScheme()
	err := errors.Join(v1alpha1.AddToScheme(scheme), machinev1.AddToScheme(scheme))
	return &provider.Provider{
		Worker: client.ObjectKeyFromObject(s.Worker), Control: fake.NewClientBuilder().WithScheme(scheme).WithObjects(s.Objects()...).Build(),
		Nodes: func() []*corev1.Node { return s.Nodes }, Clock: clocktesting.NewFakePassiveClock(Now), OnStart: func() {}, OnLoop: func() {},
	}, err
}

// Serve serves a provider on loopback until ctx ends, and returns a connection to it.
func Serve(ctx context.Context, answers protocol.Provider) (*grpc.ClientConn, error) {
	server := grpc.NewServer()
	protocol.Register(server, answers)
	address, err := Listen(ctx, server)
	if err != nil {
		return nil, err
	}
	return grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
}

// Listen runs a server on loopback until ctx ends, and returns its address.
func Listen(ctx context.Context, server *grpc.Server) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, server.Stop)
	go server.Serve(listener) //nolint:errcheck // If it fails, so does the next call.
	return listener.Addr().String(), nil
}

// Exchange is one call as it went over the wire.
type Exchange struct {
	Method   string `json:"method"`
	Question []byte `json:"question,omitempty"`
	Answer   []byte `json:"answer,omitempty"`
	Code     string `json:"code"`
}

// Call sends bytes, and returns what came back. A message without fields keeps every byte as unknown, and writes it out again.
func Call(ctx context.Context, conn *grpc.ClientConn, method string, question []byte) (Exchange, error) {
	var sent, received emptypb.Empty
	sent.ProtoReflect().SetUnknown(question)
	err := conn.Invoke(ctx, method, &sent, &received)
	return Exchange{method, question, received.ProtoReflect().GetUnknown(), status.Code(err).String()}, err
}
