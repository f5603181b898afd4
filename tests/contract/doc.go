// Package contract generates the documents in api/ from the events package, and
// holds them, the carrier's document and the example shop to what Rondo does.
//
// After a change to events:
//
//	go test ./tests/contract -update
package contract
