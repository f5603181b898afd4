// Rondo runs an online shop's order saga. See "rondo --help".
package main

import (
	"os"

	"github.com/rondo-saga/rondo/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
