# Every build has the flags of the images' builds, so that client-go is compiled once.
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

# Whoever runs make has asked for all the set-up, so with no registry in reach Kubernetes is compiled.
export AFTERSHOCK_IMAGES ?= pull-or-build

CLUSTER ?= kind
BENCH ?= .
ENGINES ?= docker podman

.DEFAULT_GOAL := help
.PHONY: help e2e test test-short test-race lint cross vulncheck build images soak soak-report bench bench-find bench-mutants docs chromium kill-test test-engines

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-13s %s\n", $$1, $$2}' Makefile

e2e: build ## Verify every fixture on a kind cluster (or CLUSTER=lite)
	bin/aftershock verify fixtures --cluster $(CLUSTER) $(ARGS)

# One package at a time: several start clusters, and each already fills the machine.
# Go cannot see what a test did in Docker, so no result is taken from its cache.
test: images chromium ## Run all the tests; they need Docker
	go test -count=1 -p 1 -timeout 40m ./...

test-short: ## Run the tests that need neither Docker nor a browser
	go test -short ./...

test-race: images chromium ## Run all the tests under the race detector
	CGO_ENABLED=1 go test -race -count=1 -p 1 -timeout 60m ./...

lint: bin/golangci-lint bin/actionlint ## Run go vet, golangci-lint and actionlint
	go vet ./...
	bin/golangci-lint run ./...
	bin/actionlint

cross: ## Compile and vet for macOS and for arm64
	GOOS=darwin GOARCH=arm64 go vet ./...
	GOOS=linux GOARCH=arm64 go vet ./...

vulncheck: bin/govulncheck ## Look for known vulnerabilities; it needs the network
	bin/govulncheck ./...

build: ## Build bin/aftershock
	go build -o bin/aftershock ./cmd/aftershock

images: build ## Build or pull every image that the suites need; ARGS narrows it
	bin/aftershock images $(ARGS)

# The shell reads these from the environment, so that a value stays one word.
soak: build ## Soak SUITE=NAME; also SEED, SHARD, DURATION, CLUSTER, TARGET, IMAGE, WORKLOAD, PREVIOUS
	bin/aftershock soak --suite "$$SUITE" --cluster "$${CLUSTER:-lite}" --duration "$${DURATION:-10m}" --shard "$${SHARD:-1/1}" \
		--max-inconclusive "$${MAX_INCONCLUSIVE:-2}" $${SEED:+--seed "$$SEED"} $${TARGET:+--target "$$TARGET"} $${IMAGE:+--image "$$IMAGE"} \
		$${WORKLOAD:+--workload "$$WORKLOAD"} $${PREVIOUS:+--previous "$$PREVIOUS"} $(ARGS)

soak-report: build ## Merge the soaks under runs/; SUMMARY=FILE also writes Markdown
	bin/aftershock report runs --max-inconclusive "$${MAX_INCONCLUSIVE:-2}" --junit runs/junit.xml $${SUMMARY:+--markdown "$$SUMMARY"}

bench: images ## Measure speed and memory against their baselines; BENCH=World picks one
	go test -p 1 -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 3h ./harness/internal/worldtest ./bench ./suites/...

bench-find: images ## Count the soak runs to the first finding of each defect
	go test -run '^$$' -bench Find -benchtime 1x -timeout 3h ./harness/internal/searchbench

bench-mutants: images ## Count the one-line changes to the references that a soak finds
	go test -run '^$$' -bench Mutants -benchtime 1x -timeout 3h ./harness/internal/searchbench

docs: ## Write the generated references and schemas again
	go test ./cmd/aftershock -run TestGenerated -update

kill-test: images ## Kill runs at 20 random moments, and check that nothing is left
	scripts/kill-test.sh

# The binary carries its images' programs, as a release's does, so the guest needs no Go.
test-engines: build bin/guest/root.img ## Verify FIXTURES under ENGINES="docker podman" in a guest; needs root, mmdebstrap and qemu
	bin/aftershock images --suite cache --cluster lite
	go run ./harness/internal/image/prebuild amd64
	go build -tags release -o bin/guest/aftershock ./cmd/aftershock
	scripts/engines/test.sh bin/guest $(ENGINES)

bin/guest/root.img: scripts/engines/make-guest.sh
	scripts/engines/make-guest.sh bin/guest

chromium:
	@scripts/need-chromium.sh

# Each tool is pinned in a module of its own, so that importers of ours inherit none.
bin/%: tools/%/go.mod tools/%/go.sum
	go -C tools/$* build -o "$(CURDIR)/bin/" tool
