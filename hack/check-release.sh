#!/usr/bin/env bash
# Runs a Worker to Ready outside the checkout, twice: with the programs from the archive that is given,
# and with those that `go install` builds from the last commit. `make check-release` calls this.
set -euo pipefail

archive=$1
checkout=$(git rev-parse --show-toplevel)
module=$(go list -m)
work=$(mktemp -d)
sandbox=

stop_sandbox() {
	if [[ $sandbox ]]; then
		kill "$sandbox" || true
		wait "$sandbox" || true
	fi
	sandbox=
}
trap 'stop_sandbox; rm -rf "$work"' EXIT

# run_worker PROGRAMS SAMPLE
run_worker() {
	local dir
	dir=$(mktemp -d "$work/sandbox.XXXX")
	"$1/furrow-sandbox" up --dir "$dir" >/dev/null &
	sandbox=$!
	until [[ -e $dir/kubeconfig ]]; do
		kill -0 "$sandbox"
		sleep 1
	done
	local kubectl=("$dir/kubectl" --kubeconfig "$dir/kubeconfig" --cache-dir "$dir/cache")
	"${kubectl[@]}" apply -f "$2"
	"${kubectl[@]}" wait -f "$2" --for=condition=Ready --timeout=10m
	"${kubectl[@]}" get -f "$2"
	stop_sandbox
}

cd "$work"

echo "From $archive"
mkdir archive
tar -xzf "$archive" -C archive --strip-components=1
run_worker "$work/archive" archive/samples/sim.yaml

echo "From go install"
git clone --quiet --bare "$checkout" furrow.git
commit=$(git -C furrow.git rev-parse HEAD)
# Go asks Git for the module's own URL, and Git reads the clone instead.
GOBIN=$work/installed GOPRIVATE=${module%/*} GIT_ALLOW_PROTOCOL=file \
	GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$work/furrow.git.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
	go install "$module/cmd/furrow@$commit" "$module/cmd/furrow-sandbox@$commit"
run_worker "$work/installed" archive/samples/sim.yaml
