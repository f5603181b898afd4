package chaos

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
	"github.com/rondo-saga/rondo/tests/internal/trip"
)

// books are the evidence: the four databases, the providers' records, and what the shop has heard.
type books struct {
	orders                             map[string]orderRow
	reservations, payments, deliveries map[string]stepRow
	stock                              map[string]stockRow
	leftovers                          []finding
	records                            map[string]sandbox.Record
	reviews                            map[string]stepRow   // delivery's open ones
	losses                             []period             // in which the stream lost messages
	peakMemory                         map[string]int64     // by replica, in bytes
	cases                              map[string]caseRow   // every service's open ones, by id
	matters                            map[matter]bool      // of those cases
	feed                               map[string]int       // the copies of each event, or nil if there is no gateway
	mails                              map[string]received  // by Message-ID, or nil if there is no mail server
	dossiers                           []trip.Dossier       // of the flow's runs
	footprints                         map[string]footprint // by service

	hearing
}

type orderRow struct {
	ID                 string
	Status             events.Status
	Reason, FailedStep string
	Refunded           int64
	Fulfilment         events.Fulfilment
	Withdrawal         string
	Collected          bool
}

type matter struct{ OrderID, Kind string }

type caseRow struct {
	ID string
	matter
	Detail string
}

type stepRow struct{ ID, State, ProviderRef string }

type stockRow struct {
	SKU                                  string
	OnHand, Reserved, Unshipped, Missing int64
}

func (r orderRow) key() string { return r.ID }
func (r caseRow) key() string  { return r.ID }
func (r stepRow) key() string  { return r.ID }
func (r stockRow) key() string { return r.SKU }

func (r *run) readBooks(ctx context.Context) (*books, error) {
	sys, shop := r.sys, r.shop
	b := &books{
		records: map[string]sandbox.Record{}, losses: sys.losses, peakMemory: map[string]int64{},
		dossiers: r.dossiers, footprints: r.footprints, hearing: shop.heard(),
	}
	if sys.mail != nil {
		b.mails = sys.mail.all()
	}
	for _, p := range sys.replicas {
		b.peakMemory[p.name] = p.peakMemory()
	}
	db := sys.databases
	err := errors.Join(
		load(ctx, db[rig.Order], &b.orders, `SELECT order_id, status, reason, failed_step, refunded, fulfilment, withdrawal, collected FROM orders`),
		load(ctx, db[rig.Inventory], &b.reservations, `SELECT order_id, state, '' FROM reservations`),
		load(ctx, db[rig.Inventory], &b.stock, `SELECT sku, on_hand, reserved, unshipped, missing FROM stock`),
		load(ctx, db[rig.Payment], &b.payments, `SELECT order_id, state, intent FROM payments`),
		load(ctx, db[rig.Delivery], &b.deliveries, `SELECT order_id, state, booking FROM deliveries`),
		load(ctx, db[rig.Delivery], &b.reviews, `SELECT key, call, '' FROM saga_states WHERE review_id <> ''`),
	)
	if err != nil {
		return nil, err
	}
	b.cases, b.matters = map[string]caseRow{}, map[matter]bool{}
	for _, service := range rig.Services {
		var cases map[string]caseRow
		if err := load(ctx, db[service], &cases, `SELECT id, order_id, kind, detail FROM cases WHERE closed_at IS NULL`); err != nil {
			return nil, err
		}
		for id, open := range cases {
			b.cases[id], b.matters[open.matter] = open, true
		}
	}
	if len(sys.gateways) > 0 {
		b.feed = shop.feed.copies
	}
	if b.leftovers, err = sys.leftovers(ctx); err != nil {
		return nil, err
	}
	records, err := sys.sandbox.Records(ctx)
	for _, record := range records {
		b.records[record.OrderID] = record
	}
	return b, err
}

func load[Row interface{ key() string }](ctx context.Context, db *pgxpool.Pool, into *map[string]Row, query string) error {
	rows, _ := db.Query(ctx, query) // CollectRows reports the error
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
	*into = make(map[string]Row, len(all))
	for _, row := range all {
		(*into)[row.key()] = row
	}
	return err
}

// leftovers finds the rows that no service should have once its work is done.
func (s *system) leftovers(ctx context.Context) (found []finding, _ error) {
	queries := []struct {
		breach breach
		sql    string
	}{
		// A dispatch that the carrier has refused waits for a person. The auditor knows which those must be.
		{openCall, `
			SELECT count(*), min(concat_ws(' ', key, call, review_id, last_error)) FROM saga_states
			WHERE NOT (call = 'dispatch' AND refused AND review_id <> '')`},
		{unsentEvent, `SELECT count(*), min(subject) FROM outbox_events WHERE epoch <> (SELECT epoch FROM outbox_marker)`},
		// The operator decides again while a review stays open, and Rondo must turn the second decision down.
		{deadLetter, `
			SELECT count(*), min(subject || ': ' || error) FROM outbox_dead_letters
			WHERE NOT (subject LIKE '%.ReviewResolved' AND error ~ 'is not open|already been decided')`},
	}
	for service, db := range s.databases {
		for _, q := range queries {
			if service == rig.Gateway && q.breach == openCall {
				continue // it makes none
			}
			if service == rig.Notification && q.breach == openCall {
				q.sql += ` AND call <> ''` // each order keeps a timer, to erase its address
			}
			var count int
			var example *string
			if err := db.QueryRow(ctx, q.sql).Scan(&count, &example); err != nil {
				return nil, err
			}
			if count > 0 {
				found = append(found, finding{q.breach, service, fmt.Sprintf("%d, such as %s", count, *example)})
			}
		}
	}
	return found, nil
}

// idle returns an error while a service has a message to read, a call to make or an event to send.
func (s *system) idle(ctx context.Context) error {
	var busy []error
	for _, name := range s.consumerNames() {
		consumer, err := s.js.Consumer(ctx, streamName, name)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if info := consumer.CachedInfo(); info.NumPending > 0 || info.NumAckPending > 0 {
			busy = append(busy, fmt.Errorf("%s has %d messages to read and %d to acknowledge", name, info.NumPending, info.NumAckPending))
		}
	}
	found, err := s.leftovers(ctx)
	for _, f := range found {
		if f.breach != deadLetter { // waiting cures none
			busy = append(busy, fmt.Errorf("%s: %s: %s", f.breach, f.subject, f.detail))
		}
	}
	return errors.Join(append(busy, err, s.ready(ctx))...)
}
