package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// overdueAfter is well past the time in which the sweep picks up a dead replica's events.
const overdueAfter = 10 * time.Second

var errReadOnly = errors.New("the database is read-only")

// Ready returns nil if the node is running, and can consume, commit and publish.
func (n *Node) Ready(ctx context.Context) error {
	switch restoring := n.restoring.Load(); {
	case !n.cfg.NATS.IsConnected():
		return errors.New("not connected to the broker")
	case restoring != nil:
		return *restoring
	case n.notConsuming.Load() > 0:
		return errors.New("not consuming")
	case n.stalled.Load():
		return errors.New("the database does not take commits")
	}
	var readOnly, overdue bool
	err := n.cfg.DB.QueryRow(ctx, `
		SELECT current_setting('transaction_read_only')::boolean,
		       coalesce((SELECT id < $1 FROM outbox_events WHERE epoch = 0 ORDER BY id LIMIT 1), false)`,
		idAt(time.Now().Add(-overdueAfter))).Scan(&readOnly, &overdue)
	switch {
	case err != nil:
		// The pool is left to the sweep, which is more patient. On a busy machine, a
		// reset after each short check could close every connection before it is made.
		return fmt.Errorf("database: %w", err)
	case readOnly:
		n.reconnectAfter(errReadOnly)
		return errReadOnly
	case overdue:
		return fmt.Errorf("events have waited over %v for the broker to take them", overdueAfter)
	}
	return nil
}
