package chaos

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// A plant is a fault that the audit must name.
type plant struct {
	name    string
	want    breach
	subject string
	spoil   spoil
}

type spoil = func(subject string) error

// proveAuditor spoils a clean run, one fault at a time, in the real databases,
// the real sandbox and the shop's ears. The audit must name each fault, and not before.
func (r *run) proveAuditor(t *testing.T, clean *books) {
	ctx := t.Context()
	for _, p := range r.sys.replicas {
		p.kill() // or they would repair some
	}
	unspoilt := slices.Clone(r.trade.orders)
	take := func(status events.Status, fits func(*purchase) bool) string {
		i := slices.IndexFunc(unspoilt, func(p *purchase) bool {
			row := clean.orders[p.OrderID]
			return row.Status == status && row.Reason != events.ReasonUnknownOrder && fits(p)
		})
		if i < 0 {
			t.Fatalf("too few orders are %s", status)
		}
		id := unspoilt[i].OrderID
		unspoilt = slices.Delete(unspoilt, i, i+1)
		return id
	}
	completed := func() string {
		return take(events.StatusCompleted, func(p *purchase) bool { return p.story == nil && !p.cancels && !p.undeliverable })
	}
	cancelled := func() string { return take(events.StatusCancelled, func(p *purchase) bool { return p.story == nil }) }
	doomed := func() string {
		return take(events.StatusCancelled, func(p *purchase) bool { return p.story == nil && p.doomedAt != "" })
	}

	sql := func(service, statement string) spoil { return r.sql(ctx, service, statement) }
	authorize := func(id string) (string, error) {
		return r.sys.sandbox.Checkout(ctx, sandbox.Checkout{OrderID: id, Amount: 500, Currency: "JPY"})
	}
	hold := func(id string) error {
		_, err := authorize(id)
		return err
	}
	charge := func(id string) error {
		intent, err := authorize(id)
		if err != nil {
			return err
		}
		return r.sys.sandbox.CaptureIntent(ctx, intent)
	}
	undeliverable := take(events.StatusCompleted, func(p *purchase) bool { return p.undeliverable })
	cancelInTime := func(id string) error {
		stored := clean.outcomes[id][0].at // so that no loss of the stream lies between the two
		r.shop.orders[id].HoldUntil, r.shop.cancellations[id], r.sys.losses = stored.Add(time.Second), []time.Time{stored}, nil
		return nil
	}
	overstateRefund := func(id string) error {
		return r.announce(ctx, id, events.PaymentRefunded{OrderID: id, Amount: r.shop.orders[id].Total + 1, Currency: "JPY"})
	}
	book := func(id string) error { return r.bookByHand(ctx, id) }
	announceCancelled := func(id string) error {
		return r.announce(ctx, id, events.OrderCancelled{OrderID: id, Reason: events.ReasonRequested})
	}

	plants := []plant{
		// These two go first, since spoiling an order's status upsets the stock as well.
		{"a unit is missing", wrongStock, plentiful[0], sql(rig.Inventory, `UPDATE stock SET on_hand = on_hand - 1 WHERE sku = $1`)},
		{"a unit stays reserved", wrongStock, plentiful[1], sql(rig.Inventory, `UPDATE stock SET reserved = 1 WHERE sku = $1`)},
		{"an old count comes back", outOfOrder, "shelf-1", sql(rig.Inventory, `UPDATE stock SET on_hand = on_hand + 5000 WHERE sku = $1`)},
		{"a cancellation in time is overlooked", notCancelled, completed(), cancelInTime},
		{"a refund is overstated", wrongAmount, cancelled(), overstateRefund},
		{"a refused dispatch is forgotten", owedUnseen, undeliverable, sql(rig.Delivery, `DELETE FROM saga_states WHERE key = $1`)},
		{"a replica grows", tooLarge, r.sys.replicas[0].name, func(string) error { r.sys.replicas[0].peak = maxMemory + 1; return nil }},
		{"an answer never came", unanswered, "order-" + completed(), func(id string) error { delete(r.shop.answered, id); return nil }},
		{"an outcome never came", stuck, completed(), func(id string) error { delete(r.shop.outcomes, id); return nil }},
		{"an order is pending", stuck, completed(), sql(rig.Order, `UPDATE orders SET status = 'pending' WHERE order_id = $1`)},
		{"an order is lost", stuck, completed(), sql(rig.Order, `DELETE FROM orders WHERE order_id = $1`)},
		{"money is held for no order", stranger, "nobody's", hold},
		{"a call is open", openCall, rig.Payment, sql(rig.Payment, `
			INSERT INTO saga_states VALUES ($1, 'void', NULL, true, 0, 1, false, now(), now(), '', false, 0, '', NULL, '', '', NULL, '', '')`)},
		{"an event is unsent", unsentEvent, rig.Delivery, sql(rig.Delivery, `
			INSERT INTO outbox_events (id, subject, msg_id, body, due_at) VALUES (gen_random_uuid(), $1, '', '', now())`)},
		{"an event was only sent to a lost stream", unsentEvent, rig.Order, sql(rig.Order, `UPDATE outbox_marker SET epoch = epoch + length($1)`)},
		{"a message is a dead letter", deadLetter, rig.Inventory, sql(rig.Inventory, `
			INSERT INTO outbox_dead_letters (id, subject, header, body, error, stream_seq, stream_time) VALUES ($1, '', '', '', '', 0, 0)`)},
		{"a completed order is announced as cancelled", twoOutcomes, completed(), announceCancelled},
		{"an order is cancelled twice", twoOutcomes, cancelled(), announceCancelled},
		{"a cancellation is announced while money is taken", tooEarly, completed(), announceCancelled},
		{"a good order fails", wrongOutcome, completed(), sql(rig.Order, `
			UPDATE orders SET status = 'cancelled', reason = 'card_declined', failed_step = 'authorize' WHERE order_id = $1`)},
		{"a doomed order completes", wrongOutcome, doomed(), sql(rig.Order, `UPDATE orders SET status = 'completed' WHERE order_id = $1`)},
		{"a card is charged twice", secondCharge, completed(), charge},
		{"a parcel is booked twice", secondParcel, completed(), book},
		{"a completed order is refunded", notPaid, completed(), func(id string) error {
			return r.sys.sandbox.RefundIntent(ctx, clean.payments[id].ProviderRef)
		}},
		{"the carrier never had the parcel", notSent, completed(), sql(rig.Delivery, `UPDATE deliveries SET booking = 'other' WHERE order_id = $1`)},
		{"a cancelled order holds money", stillHeld, cancelled(), hold},
		{"a cancelled order keeps money", stillHeld, cancelled(), charge},
		{"a cancelled order holds a booking", stillHeld, cancelled(), book},
		{"a cancelled order holds stock", wrongStep, cancelled(), sql(rig.Inventory, `
			UPDATE reservations SET state = 'reserved', lines = '[]' WHERE order_id = $1`)},
		{"a completed order never took its stock", wrongStep, completed(), sql(rig.Inventory, `
			UPDATE reservations SET state = 'reserved' WHERE order_id = $1`)},
	}

	plants = slices.Insert(plants, 2, slices.Concat(r.besidePlants(ctx, clean, completed), r.storyPlants(t, clean))...)

	var findings []finding
	for _, plant := range plants {
		t.Run(plant.name, func(t *testing.T) {
			named := func(f finding) bool { return f.breach == plant.want && f.subject == plant.subject }
			if slices.ContainsFunc(findings, named) {
				t.Fatalf("%q was found for %s before it was planted", plant.want, plant.subject)
			}
			must(t, plant.spoil(plant.subject))
			b, err := r.readBooks(ctx)
			must(t, err)
			if findings = audit(r.trade, b); !slices.ContainsFunc(findings, named) {
				t.Errorf("the audit missed %q for %s, and found %v", plant.want, plant.subject, findings)
			}
		})
	}
}

func (r *run) sql(ctx context.Context, service, statement string) spoil {
	return func(subject string) error {
		_, err := r.sys.databases[service].Exec(ctx, statement, subject)
		return err
	}
}

func (r *run) announce(ctx context.Context, orderID string, data events.Event) error {
	e, err := envelope.New("/rondo/order", uuid.NewString(), orderID, data)
	if err != nil {
		return err
	}
	body, err := envelope.Marshal(e)
	if err != nil {
		return err
	}
	return r.shop.hear(ctx, e.Type(), nil, body, time.Now())
}

func (r *run) bookByHand(ctx context.Context, orderID string) error {
	body := `{"order_id": "` + orderID + `", "items": [{"sku": "tea", "quantity": 1}],
		"address": {"name": "Test Customer", "line1": "1-1", "city": "Osaka", "country": "JP"}}`
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.sys.sandboxURL+"/v1/bookings", strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+sandbox.DashboardKey)
	request.Header.Set("Idempotency-Key", uuid.NewString())
	return do(request)
}
