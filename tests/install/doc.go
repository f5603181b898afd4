// Package install tries each way to install Rondo, from the last commit. Its
// test needs the build tag install: run `make test-install`.
package install
