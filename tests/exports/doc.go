// Package exports holds the module to what it has exported: an entry of
// testdata/exports.txt may never go or change.
//
// After exporting something new:
//
//	go test ./tests/exports -update
package exports
