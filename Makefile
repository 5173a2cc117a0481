# The output of `make services` is evaluated by a shell, also under `make -C`.
MAKEFLAGS += --no-print-directory

FUZZTIME ?= 10s
FUZZJOBS ?= $(shell getconf _NPROCESSORS_ONLN)
# Property tests draw from this seed; 0 asks for a new one.
export RAPID_SEED ?= 1
SYSTEMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

GOLANGCI_VERSION := v2.15.0
# Outside the checkout, because tools take minutes to install and serve every clone.
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/redoline
GOLANGCI_DIR := $(CACHE)/golangci-lint-$(GOLANGCI_VERSION)
PYTHON_EXAMPLE := docs/examples/python
VENV := $(CACHE)/python-$(firstword $(shell cksum $(PYTHON_EXAMPLE)/requirements.txt))

.DEFAULT_GOAL := help
# bin/services is phony because Go knows better than make when it is stale.
.PHONY: help build dist test demo bench chaos soak interop fuzz lint services services-stop bin/services

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/redoline and the Oracle simulator, bin/orasim
	CGO_ENABLED=0 go build -o bin/redoline ./cmd/redoline
	CGO_ENABLED=0 go build -o bin/orasim ./e2e/orasim

dist: ## Build versioned archives for Linux and macOS in dist/
	@set -e; rm -rf dist; version=$$(go run -buildvcs=true ./cmd/redoline --version | awk '{ print $$NF }' | tr -d '()'); \
	for system in $(SYSTEMS); do \
		name=redoline-$$version-$$system; mkdir -p dist/$$name; \
		CGO_ENABLED=0 GOOS=$${system%-*} GOARCH=$${system#*-} go build -buildvcs=true -trimpath -ldflags='-s -w' -o dist/$$name/redoline ./cmd/redoline; \
		git archive HEAD README.md CHANGELOG.md LICENSE docs deploy | tar -x -C dist/$$name; \
		tar -czf dist/$$name.tar.gz -C dist $$name; rm -r dist/$$name; \
	done; \
	cd dist; shasum -a 256 *.tar.gz | tee SHA256SUMS

# Whole-route tests take longest and mostly wait, so they start first, and more run at once than a small machine has cores.
test: bin/services ## Run unit and end-to-end tests against real Kafka and PostgreSQL
	bin/services with -- go test -vet=off -timeout 14m -parallel 5 ./e2e ./...

demo: build ## Replicate a live simulated workload and compare the target with the source
	@go run ./e2e/demo

bench: build ## Measure against the peers, into bench.json (BENCH=name for one row, flags in ARGS)
	@go run ./e2e/bench $(if $(BENCH),-only $(BENCH)) $(ARGS)

chaos: ## Replicate through kills, freezes and cuts of every process (flags in ARGS)
	@go run ./e2e/chaos $(ARGS)

soak: bin/services ## Run the long tests
	bin/services with -- go test -tags soak -timeout 3h -count 1 -v -run Soak ./e2e/

interop: bin/services $(VENV)/ready ## Run the tests that install other programs: Prometheus, a browser, stock consumers (flags in ARGS)
	REDOLINE_TEST_PYTHON=$(VENV)/bin/python bin/services with -- go test -tags interop -timeout 60m -count 1 -v -run Interop $(ARGS) ./e2e/

# go test fuzzes only one target of one package at a time, so each gets a run of its own, with one worker.
# By default it would spend a minute on shrinking each input that finds new code.
fuzz: ## Run each fuzz target for FUZZTIME (10s), FUZZJOBS at a time (one for each core)
	@git grep -o '^func Fuzz[A-Za-z0-9_]*' -- '*_test.go' | sed 's|/[^/]*:func | |' | xargs -L 1 -P $(FUZZJOBS) sh -c \
		'if out=$$(go test -run "^$$" -fuzz "^$$1$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 200x -parallel 1 ./$$0 2>&1); \
		then echo "ok   $$0 $$1 $$(echo "$$out" | grep execs: | tail -n 1)"; \
		else echo "FAIL $$0 $$1"; echo "$$out" | tail -n 40; exit 1; fi'

lint: $(VENV)/ready ## Run go vet and golangci-lint, and for the Python example ruff and mypy
	go vet -tags soak,interop ./...
	@test -x "$(GOLANGCI_DIR)/golangci-lint" || GOBIN="$(GOLANGCI_DIR)" \
		go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
	"$(GOLANGCI_DIR)/golangci-lint" run
	$(VENV)/bin/ruff check --no-cache $(PYTHON_EXAMPLE)
	$(VENV)/bin/mypy --strict --cache-dir $(VENV)/mypy $(PYTHON_EXAMPLE)

$(VENV)/ready:
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet ruff==0.17.8 mypy==2.5.0 -r $(PYTHON_EXAMPLE)/requirements.txt
	@touch $@

services: bin/services ## Start Kafka and PostgreSQL on loopback: eval "$(make services)"
	@bin/services start

services-stop: bin/services ## End those servers and remove their data
	@bin/services stop

bin/services:
	@CGO_ENABLED=0 go build -o $@ ./e2e/services/cmd
