# make install       puts rondo in GOBIN, or where `go install` puts it
# make dist          writes an archive for each of PLATFORMS, and their checksums, to DIST
# make test-install  runs `rondo demo` from an archive, from a clone and from `go install`

# Without a .git of our own, git would describe whichever repository lies around us.
GIT := $(if $(wildcard .git),git,false)

VERSION ?= $(shell $(GIT) describe --tags --match 'v[0-9]*' --always --dirty)
LDFLAGS := -X github.com/rondo-saga/rondo/internal/cli.release=$(VERSION)

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST      ?= dist
# GNU tar, which on macOS is gtar.
TAR ?= tar

SOURCE_DATE_EPOCH ?= $(shell $(GIT) log -1 --format=%ct || echo 0)

.PHONY: install dist test-install

install:
	CGO_ENABLED=0 GOWORK=off go install -trimpath -ldflags '$(LDFLAGS)' ./cmd/rondo

# The bytes depend on the source, the version and the Go release, and not on who builds them, where or when.
dist:
	$(if $(VERSION),,$(error there is no git history to take a version from; set VERSION))
	@set -e; mkdir -p '$(DIST)'; stage=$$(mktemp -d); trap 'rm -rf "$$stage"' EXIT; \
	for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; name=rondo_$(VERSION)_$${os}_$$arch; \
		echo "$(DIST)/$$name.tar.gz"; \
		mkdir -p "$$stage/$$name/examples"; \
		CGO_ENABLED=0 GOWORK=off GOOS=$$os GOARCH=$$arch GOAMD64=v1 GOARM64=v8.0 \
			go build -trimpath -buildvcs=false -ldflags '-s -w $(LDFLAGS)' -o "$$stage/$$name/rondo" ./cmd/rondo; \
		cp -R LICENSE README.md docs api "$$stage/$$name"; \
		cp -R examples/events "$$stage/$$name/examples"; \
		$(TAR) -C "$$stage" -cf "$$stage/$$name.tar" --format=ustar --sort=name --mtime=@$(SOURCE_DATE_EPOCH) \
			--owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX,a-s "$$name"; \
		gzip -n <"$$stage/$$name.tar" >"$(DIST)/$$name.tar.gz"; \
	done
	cd '$(DIST)' && $$(command -v sha256sum || echo shasum -a 256) rondo_$(VERSION)_*.tar.gz >rondo_$(VERSION)_checksums.txt

test-install:
	go test -tags install -v -count 1 -timeout 20m ./tests/install
