# The image of the manager and the drain guard. It holds one static program, and writes no file.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH
ARG LDFLAGS="-s -w"
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags "$LDFLAGS" -o /furrow ./cmd/furrow

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /furrow /furrow
USER 65532:65532
ENTRYPOINT ["/furrow"]
