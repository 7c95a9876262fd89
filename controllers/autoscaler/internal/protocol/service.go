// Package protocol is the gRPC service that the cluster autoscaler calls as its externalgrpc provider.
package protocol

import (
	"context"

	"google.golang.org/grpc"
)

// Service is the name by which the autoscaler calls.
const Service = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider"

// Provider answers the autoscaler. The calls for prices are left out, and gRPC then answers that they are not implemented.
type Provider interface {
	// Refresh begins each of the autoscaler's loops.
	Refresh(context.Context, *Nothing) (*Nothing, error)
	Cleanup(context.Context, *Nothing) (*Nothing, error)
	GPULabel(context.Context, *Nothing) (*Label, error)
	GetAvailableGPUTypes(context.Context, *Nothing) (*Nothing, error)
	NodeGroups(context.Context, *Nothing) (*Groups, error)
	NodeGroupForNode(context.Context, *NodeQuestion) (*NodeAnswer, error)
	NodeGroupTargetSize(context.Context, *GroupID) (*Size, error)
	NodeGroupNodes(context.Context, *GroupID) (*Instances, error)
	NodeGroupTemplateNodeInfo(context.Context, *GroupID) (*Template, error)
	NodeGroupGetOptions(context.Context, *OptionsQuestion) (*OptionsAnswer, error)
	NodeGroupIncreaseSize(context.Context, *Resize) (*Nothing, error)
	NodeGroupDecreaseTargetSize(context.Context, *Resize) (*Nothing, error)
	NodeGroupDeleteNodes(context.Context, *Deletion) (*Nothing, error)
}

// Register makes a server answer the calls with a provider.
func Register(server *grpc.Server, p Provider) {
	server.RegisterService(&grpc.ServiceDesc{ServiceName: Service, Methods: []grpc.MethodDesc{
		call("Refresh", p.Refresh), call("Cleanup", p.Cleanup), call("GPULabel", p.GPULabel), call("GetAvailableGPUTypes", p.GetAvailableGPUTypes),
		call("NodeGroups", p.NodeGroups), call("NodeGroupForNode", p.NodeGroupForNode), call("NodeGroupTargetSize", p.NodeGroupTargetSize),
		call("NodeGroupNodes", p.NodeGroupNodes), call("NodeGroupTemplateNodeInfo", p.NodeGroupTemplateNodeInfo),
		call("NodeGroupGetOptions", p.NodeGroupGetOptions), call("NodeGroupIncreaseSize", p.NodeGroupIncreaseSize),
		call("NodeGroupDecreaseTargetSize", p.NodeGroupDecreaseTargetSize), call("NodeGroupDeleteNodes", p.NodeGroupDeleteNodes),
	}}, nil)
}

func call[Question, Answer any](name string, answer func(context.Context, *Question) (*Answer, error)) grpc.MethodDesc {
	return grpc.MethodDesc{MethodName: name, Handler: func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		question := new(Question)
		if err := decode(question); err != nil {
			return nil, err
		}
		return answer(ctx, question)
	}}
}
