# The CLI as a kubectl plugin, its version in a release, and the API reference.

DIST_VERSION_FLAG = -X github.com/furrow-dev/furrow/internal/cli.version=$(VERSION)

build: plugin-links

.PHONY: plugin-links
plugin-links:
	@mkdir -p $(BIN)
	@ln -sf furrow $(BIN)/kubectl-furrow
	@ln -sf furrow $(BIN)/kubectl_complete-furrow
