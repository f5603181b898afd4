VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
LDFLAGS := -X github.com/rondo-saga/rondo/internal/cli.release=$(VERSION)
