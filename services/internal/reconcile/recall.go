package reconcile

import (
	"github.com/google/uuid"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/outbox"
)

// recallOpened brings a case back after a restore. The event names no Instance,
// so a difference that has one opens a second case.
func recallOpened(e events.CaseOpened) input {
	return func(tx *outbox.Tx, m outbox.Message) {
		fingerprint := Finding{Difference: e.Difference}.fingerprint()
		tx.Queue(`UPDATE cases SET fingerprint = NULL WHERE fingerprint = $1`, fingerprint) // that difference had gone
		tx.Queue(`
			INSERT INTO cases (id, fingerprint, kind, order_id, provider_ref, sku, detail, opened_at, seen_at, opened_by, seen_by)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $8, $9, $9)`,
			e.CaseID, fingerprint, e.Kind, e.OrderID, e.ProviderRef, e.SKU, e.Detail, m.Stored(), uuid.Nil)
	}
}

func recallClosed(e events.CaseClosed) input {
	return func(tx *outbox.Tx, m outbox.Message) {
		tx.Queue(`UPDATE cases SET closed_at = $2, operator = $3, note = $4 WHERE id = $1`, e.CaseID, m.Stored(), e.Operator, e.Note)
	}
}
