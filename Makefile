# The tags leave the gRPC transport out of the Google client, which halves the file and the start-up time.
TAGS := disable_grpc_modules,grpcnotrace
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
TOOLS := $(or $(PROFWRAP_TOOLS),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/profwrap/tools)
export CGO_ENABLED := 0

.PHONY: build demo tools test e2e chaos fuzz lint clean

build:
	go build -tags $(TAGS) -ldflags '-s -w -X profwrap/internal/version.stamped=$(VERSION)' -o bin/ ./cmd/...

demo: build
	scripts/fetch-tools.sh jdk
	scripts/demo.sh '$(TOOLS)/bin/jdk'

tools:
	scripts/fetch-tools.sh

# One package at a time, since most start servers or JVMs.
test: tools
	go test -tags $(TAGS) -count=1 -p 1 -parallel 4 -timeout 30m ./...

# Real Spark and .NET pods on a one-node Kubernetes. It needs root.
e2e: tools
	scripts/fetch-tools.sh cluster-kubernetes cluster-runtime cluster-spark
	go test -tags $(TAGS),cluster -count=1 -timeout 20m -exec '$(CURDIR)/e2e/cluster/sandbox.sh' ./e2e/cluster

# Hundreds of seeded rounds of faults and endings, and a run of 1,000 segments. CHAOS_SEED picks other rounds.
chaos: tools
	CHAOS_ROUNDS=$${CHAOS_ROUNDS:-300} SOAK_SEGMENTS=1000 go test -tags $(TAGS) -count=1 -parallel 4 -timeout 2h -v -run 'Chaos|Soak' ./e2e/profilers

fuzz:
	scripts/fuzz.sh

lint:
	scripts/fetch-tools.sh golangci-lint
	go vet -tags $(TAGS),cluster,bench ./...
	'$(TOOLS)/bin/golangci-lint' run

clean:
	rm -rf bin profiles
