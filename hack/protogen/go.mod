// The generator of the autoscaler's messages. It is a module of its own, which keeps the compiler of .proto files out of Furrow's go.mod.
module github.com/furrow-dev/furrow/hack/protogen

go 1.26.2

require (
	github.com/bufbuild/protocompile v0.14.1
	google.golang.org/protobuf v1.36.12
)

require golang.org/x/sync v0.8.0 // indirect
