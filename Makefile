# make build   writes bin/rondo
# make demo    places four orders on a throwaway stack
# make test    runs every test; RACE=1 adds the race detector
# make lint    runs golangci-lint and go vet

TOOLS := bin/tools

.PHONY: build demo test lint tools clean

build:
	GOWORK=off go build -o bin/rondo ./cmd/rondo

demo: build
	bin/rondo demo

test: $(TOOLS)/gotestsum $(TOOLS)/stripe-mock $(TOOLS)/nats
	$(TOOLS)/gotestsum --format pkgname -- $(if $(filter 1,$(RACE)),-race) -timeout 15m work

lint: $(TOOLS)/golangci-lint
	$(TOOLS)/golangci-lint run ./...
	go vet work

tools: $(TOOLS)/golangci-lint $(TOOLS)/gotestsum $(TOOLS)/stripe-mock $(TOOLS)/nats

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
