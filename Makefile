# make build         writes bin/rondo
# make generate      writes api/, the broker's users and Prometheus's targets, from the catalogue
# make demo          places a few orders on a throwaway stack
# make quick         runs every test that needs no server
# make test          runs every test that needs no Docker; RACE=1 adds the race detector, PACKAGES narrows it
# make test-race     runs the libraries, the services and the short chaos run under the race detector
# make chaos         audits ORDERS orders that meet FAULTS faults, one OUTAGE long, drawn from SEED; CHAOS holds flags, such as -thin 4
# make chaos-flows   audits RUNS runs of a flow that meet ROUNDS rounds of faults, drawn from SEED
# make mutants       counts the planted mistakes that the scripts and the checker catch; MUTANTS holds flags, such as -help
# make test-compose  tests docker-compose.yml under each COMPOSE; IMAGES=official pulls the real images
# make test-cluster  audits orders on the production and cluster overlays, while nodes and services go away
# make test-upgrade  audits orders during rolling upgrades from the commit RELEASED
# make bench         measures Rondo beside its peers; BENCH holds flags, such as --help
# make lint          runs golangci-lint, which includes go vet, on every module, and checks that each is tidy
# make tidy          runs go mod tidy on every module

TOOLS    := bin/tools
COMPOSE2 := github.com/docker/compose/v2
# The modules that hold code. Those under tools/ only pin versions.
MODULES   = $(shell go list -m -f '{{.Dir}}') bench

# "work" is every package in go.work. The two longest start first, so that the others fill their waits.
PACKAGES ?= ./tests ./outbox work
# How many packages run at once: one more than there are cores, since most tests wait. Under the race detector they compute.
JOBS     ?= $(if $(RACEFLAG),1,$(shell expr $$(getconf _NPROCESSORS_ONLN) + 1))
COMPOSE  ?= v1|v2
RELEASED ?= 3e2454e

RACEFLAG = $(if $(filter 1,$(RACE)),-race)

SEED   ?= 1
ORDERS ?= 20000
FAULTS ?= 240
OUTAGE ?= 60s
RUNS   ?= 5000
ROUNDS ?= 5

.PHONY: build generate demo quick test test-race chaos chaos-flows mutants test-compose test-cluster test-upgrade bench lint tidy tools clean

build:
	GOWORK=off go build -ldflags '$(LDFLAGS)' -o bin/rondo ./cmd/rondo

include dist.mk

generate:
	go generate ./internal/gen

demo: build
	bin/rondo demo

# Under -short, a test that asks for a server is skipped. Vetting is left to `make lint`.
# Go's cache of results does not see a change to a file outside the test's own module, hence -count 1.
quick:
	go test -short -vet=off work
	go test -vet=off -count 1 -run 'AreCurrent|Containers' ./internal/gen

# Compiling and linking give way to running tests. So the next package starts when there is CPU to spare.
test: $(TOOLS)/gotestsum $(TOOLS)/stripe-mock $(TOOLS)/nats $(TOOLS)/nats-server
	go run ./tests/share $(RACEFLAG) $(TOOLS)/gotestsum --format pkgname -- \
		$(RACEFLAG) -p $(JOBS) -toolexec nice -vet=off -count 1 -timeout $(if $(RACEFLAG),60m,25m) $(PACKAGES)
	$(if $(filter work,$(PACKAGES)),cd bench && GOWORK=off ../$(TOOLS)/gotestsum --format pkgname -- -vet=off -count 1 ./...)

# The race detector needs cgo, and so a C compiler.
test-race:
	CGO_ENABLED=1 $(MAKE) test RACE=1 JOBS=2 PACKAGES='./outbox/... ./saga/... ./testbed ./services/... ./tests/chaos'

# The run bounds its own time. Each process's log is left in bin/_artifacts.
chaos: $(TOOLS)/nats-server
	go test ./tests/chaos $(RACEFLAG) -v -count 1 -timeout 0 -run '^TestChaos$$' -artifacts -outputdir "$(CURDIR)/bin" \
		-seed $(SEED) -orders $(ORDERS) -faults $(FAULTS) -outage $(OUTAGE) -plant=false $(CHAOS)

chaos-flows:
	go test ./tests/flows $(RACEFLAG) -v -count 1 -timeout 0 -run '^TestChaos$$' -seed $(SEED) -runs $(RUNS) -rounds $(ROUNDS)

mutants:
	go run ./tests/mutants $(MUTANTS)

# The prune removes the build stages that the test's builds leave behind.
test-compose: $(TOOLS)/gotestsum $(TOOLS)/nats $(if $(findstring v2,$(COMPOSE)),$(TOOLS)/docker-compose)
	images=$$($(if $(filter official,$(IMAGES)),true,deploy/standins/build.sh)) || exit; \
	trap 'docker image prune --force --filter label=rondo.standin >/dev/null' EXIT; \
	env $$images $(TOOLS)/gotestsum --format testname -- -tags compose -count 1 -timeout 25m -run '/($(COMPOSE))' ./tests/compose

test-cluster:
	mkdir -p bin
	images=$$($(if $(filter official,$(IMAGES)),true,deploy/standins/build.sh)) || exit; \
	trap 'docker image prune --force --filter label=rondo.standin >/dev/null' EXIT; \
	env $$images go test ./tests/chaos -tags compose -v -count 1 -timeout 30m -run '^TestCluster$$' -artifacts -outputdir "$(CURDIR)/bin"

test-upgrade: bin/released-$(RELEASED)/rondo $(TOOLS)/nats-server
	go test ./tests/production -tags upgrade -v -count 1 -timeout 20m -run '^TestRollingUpgrade$$' -artifacts -outputdir "$(CURDIR)/bin" \
		-released "$(CURDIR)/$(<D)"

# Of a released commit's files, only the command and the broker's configuration are kept.
bin/released-%/rondo:
	mkdir -p $(@D)/source
	git archive $* | tar -x -C $(@D)/source
	cp -R $(@D)/source/deploy $(@D)
	GOWORK=off go build -C $(@D)/source -buildvcs=false -o ../rondo ./cmd/rondo
	rm -r $(@D)/source

bench: build
	GOWORK=off go build -C bench -o ../bin/bench .
	bin/bench $(BENCH)

lint: $(TOOLS)/golangci-lint
	$(TOOLS)/golangci-lint run --build-tags compose,install,upgrade $$(go list -m -f '{{.Dir}}/...')
	cd bench && GOWORK=off ../$(TOOLS)/golangci-lint run ./...
	for module in $(MODULES); do GOWORK=off go mod tidy -C "$$module" -diff || exit; done

tidy:
	for module in $(MODULES); do GOWORK=off go mod tidy -C "$$module" || exit; done

tools: $(TOOLS)/golangci-lint $(TOOLS)/gotestsum $(TOOLS)/stripe-mock $(TOOLS)/nats $(TOOLS)/nats-server

clean:
	rm -rf bin

$(TOOLS)/golangci-lint: PACKAGE := github.com/golangci/golangci-lint/v2/cmd/golangci-lint
$(TOOLS)/gotestsum:     PACKAGE := gotest.tools/gotestsum
$(TOOLS)/stripe-mock:   PACKAGE := github.com/stripe/stripe-mock
$(TOOLS)/nats:          PACKAGE := github.com/nats-io/natscli/nats

# tools/ stays out of go.work, so that its requirements cannot move the
# product's versions. The rename lets test packages ask for a tool side by side.
$(TOOLS)/%: tools/go.mod
	GOWORK=off go build -C tools -o ../$@.$$$$ $(PACKAGE) && mv -f $@.$$$$ $@

# The broker as a process of its own, in the version that `rondo dev` embeds.
$(TOOLS)/nats-server: go.mod
	GOWORK=off go build -o $@.$$$$ github.com/nats-io/nats-server/v2 && mv -f $@.$$$$ $@

# Compose has a module of its own, so that it keeps the libraries it was released
# with. It is large and mostly waits, so optimising it is not worth the time.
$(TOOLS)/docker-compose: tools/compose/go.mod
	GOWORK=off CGO_ENABLED=0 go build -C tools/compose -o ../../$@ -gcflags='all=-N -l -dwarf=false' \
		-ldflags="-s -w -X $(COMPOSE2)/internal.Version=$$(awk '$$1 == "$(COMPOSE2)" {print $$2}' $<)" $(COMPOSE2)/cmd
