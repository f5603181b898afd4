package store

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/events"
)

// A Need is a reason for an open order to be looked at.
type Need string

// The needs.
const (
	NeedOpen     Need = "open"
	NeedStuck    Need = "stuck"
	NeedRetrying Need = "retrying"
	NeedReview   Need = "review"
)

var needs = map[Need]string{
	NeedOpen:     `o.idle_from IS NOT NULL`,
	NeedStuck:    `o.idle_from < @stuck`,
	NeedRetrying: `o.idle_from IS NOT NULL AND o.order_id = ANY(ARRAY(SELECT order_id FROM probes WHERE call <> ''))`,
	NeedReview:   `o.order_id = ANY(ARRAY(SELECT order_id FROM problems WHERE closed_at IS NULL AND kind = 'review'))`,
}

// A Search chooses orders. A field that is zero lets all through.
type Search struct {
	// Text is a whole order id, or in any letter case a whole customer id, e-mail
	// address, SKU, provider's reference or tracking number.
	Text       string
	Status     events.Status
	FailedStep string
	Reason     string
	Need       Need
	Stage      string // the latest milestone of an open order
	Reviewed   bool   // only those under review, whatever the Need

	// The last order of the page before.
	Before   time.Time
	BeforeID string
}

// A Summary is an order on a list.
type Summary struct {
	OrderID    string
	PlacedAt   time.Time
	Status     events.Status
	Reason     string
	FailedStep string
	Stage      string
	Total      int64
	Currency   string
	Customer   string
	Email      string
	Open       bool
	Stuck      bool
	Held       bool
	Review     bool
	// The call that is being tried again, if any.
	Call     string
	Attempts int
	Error    string
}

// sql returns a statement for the matching rows of orders. Each branch reads an
// index in the list's order and stops at the limit, or reads only open orders.
func (q Search) sql() string {
	where := `o.status <> ''`
	add := func(applies bool, condition string) {
		if applies {
			where += ` AND ` + condition
		}
	}
	add(q.Status != "", `o.status = @status`)
	add(q.FailedStep != "", `o.failed_step = @step`)
	add(q.Reason != "", `o.reason = @reason`)
	add(q.Stage != "", `o.idle_from IS NOT NULL AND o.stage = @stage`)
	add(needs[q.Need] != "", needs[q.Need])
	add(q.Reviewed, needs[NeedReview])
	add(!q.Before.IsZero(), `(o.placed_at, o.order_id) < (@before, @before_id)`)

	const newest = ` ORDER BY placed_at DESC, order_id DESC LIMIT @limit`
	// Choosing by id alone lets an index answer, with no visit to the rows that are passed over.
	chosen := func(from string) string {
		return `SELECT * FROM orders WHERE order_id = ANY(ARRAY(SELECT order_id FROM ` + from + ` AND ` + where + newest + `))`
	}
	switch {
	case q.Need != "", q.Stage != "", q.Reviewed:
		// Left to itself, the planner may hope to meet them soon among the newest, and read the whole table.
		add(q.Text != "", `(o.order_id IN (@text, @trimmed) OR o.skus ? @term OR o.names ? @term OR o.refs ? @term)`)
		return `SELECT * FROM (SELECT * FROM orders o WHERE ` + where + ` OFFSET 0) o` + newest
	case q.Text == "":
		return chosen(`orders o WHERE true`)
	}
	const named = `t.term = hashtextextended(@term, 0)`
	filed := `SELECT o.* FROM terms t, LATERAL (SELECT * FROM orders o WHERE o.order_id = t.order_id AND ` + where + ` OFFSET 0) o WHERE ` + named
	dated := filed + ` AND t.placed_at > 'epoch'`
	if !q.Before.IsZero() {
		dated += ` AND (t.placed_at, t.order_id) < (@before, @before_id)`
	}
	dated += ` ORDER BY t.placed_at DESC, t.order_id DESC LIMIT @limit`
	if q.FailedStep != "" || q.Reason != "" || q.Status != "" && q.Status != events.StatusCompleted {
		// Few of a term's orders may pass such a filter. Its index is in the terms' order, so the two can be merged.
		dated = chosen(`orders o JOIN terms t USING (placed_at, order_id) WHERE ` + named)
	}
	return `(` + dated + `)
		UNION (` + filed + ` AND t.placed_at = 'epoch')
		UNION (SELECT * FROM orders o WHERE o.order_id IN (@text, @trimmed) AND ` + where + `)` + newest
}

// Orders returns the newest orders that match.
func (s *Store) Orders(ctx context.Context, q Search, limit int) ([]Summary, error) {
	return read(ctx, s, pgx.RowToStructByPos[Summary], `
		SELECT o.order_id, placed_at, status, reason, failed_step, stage, total, currency, customer, email,
		       idle_from IS NOT NULL, coalesce(idle_from < @stuck, false), coalesce(idle_from = hold_until AND idle_from > now(), false),
		       (SELECT count(*) > 0 FROM problems r WHERE r.order_id = o.order_id AND closed_at IS NULL AND kind = 'review'),
		       coalesce(call, ''), coalesce(attempts, 0), coalesce(error, '')
		FROM (`+q.sql()+`) o LEFT JOIN probes p ON p.order_id = o.order_id AND idle_from IS NOT NULL
		ORDER BY placed_at DESC, o.order_id DESC`,
		pgx.NamedArgs{
			"text": q.Text, "trimmed": strings.TrimSpace(q.Text), "term": searchTerm(q.Text),
			"status": q.Status, "step": q.FailedStep, "reason": q.Reason, "stage": q.Stage,
			"stuck": time.Now().Add(-s.StuckAfter), "before": q.Before, "before_id": q.BeforeID, "limit": limit,
		})
}
