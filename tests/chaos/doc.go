// Package chaos runs Rondo's real processes under a seeded schedule of faults,
// and then audits its four databases against the providers' own records.
//
// Half of the orders go through the gateway. Some have a story: they are paid
// later, or refunded, disputed, shipped, returned or withdrawn afterwards.
// Runs of a flow and imports of stock go with them. Mail and memory are audited too.
//
// `go test` makes a short run, and proves the auditor with planted faults.
// `make chaos` makes the full one. A seed fixes the orders and the schedule, but
// not how the processes interleave.
package chaos
