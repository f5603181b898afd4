// Package model checks Rondo's promises in every state that its real rules can
// reach. It holds only tests; docs/model.md says what they cover.
package model
