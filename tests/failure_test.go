package tests

import (
	"testing"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func TestReservationFails(t *testing.T) {
	for name, c := range map[string]struct {
		change               func(items []events.Item) // so that the second line fails
		reason               string
		requested, available int64
	}{
		"out of stock": {func(items []events.Item) { items[1].Quantity = 11 }, "out_of_stock", 11, 10},
		"unknown SKU":  {func(items []events.Item) { items[1].SKU += "-unknown" }, "unknown_sku", 1, 0},
		"one SKU on two lines": {func(items []events.Item) {
			items[0].Quantity, items[1].SKU = 10, items[0].SKU
		}, "out_of_stock", 11, 10},
	} {
		t.Run(name, func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			c.change(order.Items)
			s.Place(order)
			s.Cancelled(order, c.reason, events.StepReserve)

			id := order.OrderID
			s.Flow(id, "OrderCreated", "InventoryReservationFailed", "PaymentSkipped DeliverySkipped", "OrderCancelled")
			equal(t, "failed_items", rig.Await[events.InventoryReservationFailed](s, id).FailedItems,
				[]events.FailedItem{{SKU: order.Items[1].SKU, Requested: c.requested, Available: c.available}})
			equal(t, "calls", callsMade(s.Record(id)), nil)
		})
	}
}

var authorizationFails = []string{
	"OrderCreated", "InventoryReserved", "PaymentFailed", "InventoryReleased DeliverySkipped", "OrderCancelled",
}

func TestAuthorizationFails(t *testing.T) {
	for method, want := range map[string]struct{ reason, declineCode string }{
		sandbox.MethodDeclined:               {"card_declined", "generic_decline"},
		sandbox.MethodInsufficientFunds:      {"card_declined", "insufficient_funds"},
		sandbox.MethodAuthenticationRequired: {"authentication_required", "authentication_required"},
		"pm_that_does_not_exist":             {"resource_missing", ""},
	} {
		t.Run(method, func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			order.Payment.Method = method
			s.Place(order)
			s.Cancelled(order, want.reason, events.StepAuthorize)

			s.Flow(order.OrderID, authorizationFails...)
			equal(t, "decline_code", rig.Await[events.PaymentFailed](s, order.OrderID).DeclineCode, want.declineCode)
			neverCalled(t, s, order.OrderID, sandbox.Book, sandbox.Capture)
		})
	}
}

func TestIntentThatRequiresActionIsCancelledFirst(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.Payment.Method = sandbox.MethodRequiresAction
	release := s.Hold(order.OrderID, sandbox.Void)
	s.Place(order)
	s.AwaitCall(order.OrderID, sandbox.Void)
	s.Settle()
	never(t, s, order.OrderID, "PaymentFailed")

	release()
	s.Cancelled(order, "authentication_required", events.StepAuthorize)
	s.Flow(order.OrderID, authorizationFails...)
	equal(t, "the intent", s.Record(order.OrderID).Intents[0].Status, sandbox.IntentCanceled)
}

func TestMismatchedIntentIsNeverTouched(t *testing.T) {
	for name, change := range map[string]func(*sandbox.Checkout){
		"amount":         func(c *sandbox.Checkout) { c.Amount++ },
		"currency":       func(c *sandbox.Checkout) { c.Currency = "USD" },
		"order":          func(c *sandbox.Checkout) { c.OrderID += "-other" },
		"not authorised": func(c *sandbox.Checkout) { c.Method = sandbox.MethodAuthenticationRequired },
	} {
		t.Run(name, func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			checkout := sandbox.Checkout{OrderID: order.OrderID, Amount: rig.Total(order), Currency: order.Currency}
			change(&checkout)
			intent, err := s.Providers().Checkout(t.Context(), checkout)
			must(t, err)
			before := s.Record(checkout.OrderID).Intents

			order.Payment = events.Payment{Intent: intent}
			s.Place(order)
			s.Cancelled(order, "intent_mismatch", events.StepAuthorize)
			s.Flow(order.OrderID, authorizationFails...)
			equal(t, "the shop's intent", s.Record(checkout.OrderID).Intents, before)
		})
	}
}

func TestMissingIntentIsAMismatch(t *testing.T) {
	for _, intent := range []string{"pi_missing", "pi_a/cancel?b#c", ".."} {
		t.Run(intent, func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			order.Payment = events.Payment{Intent: intent}
			s.Place(order)
			s.Cancelled(order, "intent_mismatch", events.StepAuthorize)
		})
	}
}

func TestShopsIntentIsVoidedWhenStockRunsOut(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.Items[0].Quantity = rig.Stocked + 1
	order.Payment = s.Checkout(order)
	s.Place(order)
	s.Cancelled(order, "out_of_stock", events.StepReserve)

	s.Flow(order.OrderID, "OrderCreated", "InventoryReservationFailed", "PaymentVoided DeliverySkipped", "OrderCancelled")
	equal(t, "the intent", s.Record(order.OrderID).Intents[0].Status, sandbox.IntentCanceled)
}

func TestAnotherOrdersIntentIsNotVoidedWhenStockRunsOut(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.Items[0].Quantity = rig.Stocked + 1
	other := order
	other.OrderID = s.ID("other")
	order.Payment = s.Checkout(other)
	s.Place(order)
	s.Cancelled(order, "out_of_stock", events.StepReserve)

	s.Flow(order.OrderID, "OrderCreated", "InventoryReservationFailed", "PaymentSkipped DeliverySkipped", "OrderCancelled")
	equal(t, "the other order's money", s.Record(other.OrderID).Money(), sandbox.Money{Held: rig.Total(other)})
}

func TestBookingFails(t *testing.T) {
	for name, pay := range map[string]func(*rig.Stack, events.Order) events.Order{
		"saved card":    func(_ *rig.Stack, order events.Order) events.Order { return order },
		"zero total":    func(_ *rig.Stack, order events.Order) events.Order { return free(order) },
		"shop's intent": func(s *rig.Stack, order events.Order) events.Order { order.Payment = s.Checkout(order); return order },
	} {
		t.Run(name, func(t *testing.T) {
			s := shared(t)
			order := pay(s, s.NewOrder())
			order.ShippingAddress.PostalCode = sandbox.PostalOutOfArea
			s.Place(order)
			s.Cancelled(order, "out_of_area", events.StepBook)

			s.Flow(order.OrderID, "OrderCreated", "InventoryReserved", "PaymentAuthorized",
				"DeliveryFailed", "PaymentVoided", "InventoryReleased", "OrderCancelled")
			equal(t, "voided", rig.Await[events.PaymentVoided](s, order.OrderID).Amount, rig.Total(order))
			neverCalled(t, s, order.OrderID, sandbox.Capture)
		})
	}
}

func TestCaptureFails(t *testing.T) {
	for _, method := range []string{sandbox.MethodCaptureFails, sandbox.MethodCaptureLapsed} {
		t.Run(method, func(t *testing.T) {
			s := shared(t)
			order := s.NewOrder()
			order.Payment.Method = method
			s.Place(order)
			s.Cancelled(order, rig.Await[events.PaymentCaptureFailed](s, order.OrderID).Reason, events.StepCapture)

			s.Flow(order.OrderID, "OrderCreated", "InventoryReserved", "PaymentAuthorized", "DeliveryScheduled",
				"PaymentCaptureFailed", "DeliveryCancelled", "PaymentVoided", "InventoryReleased", "OrderCancelled")
			equal(t, "the intent", s.Record(order.OrderID).Intents[0].Status, sandbox.IntentCanceled)
		})
	}
}

// The order of the events is not luck: each undo waits for its neighbour's.
func TestUnwindingGoesOneStepAtATime(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	order.Payment.Method = sandbox.MethodCaptureFails
	id, tea := order.OrderID, order.Items[0]
	releaseCancel, releaseVoid := s.Hold(id, sandbox.Cancel), s.Hold(id, sandbox.Void)
	s.Place(order)

	s.AwaitCall(id, sandbox.Cancel)
	s.Settle()
	neverCalled(t, s, id, sandbox.Void)
	equal(t, "status", s.Status(id).Status, events.StatusCancelling)

	releaseCancel()
	s.AwaitCall(id, sandbox.Void)
	s.Settle()
	equal(t, "reserved", s.Stock(tea.SKU).Reserved, tea.Quantity)
	equal(t, "status", s.Status(id).Status, events.StatusCancelling)

	releaseVoid()
	s.Cancelled(order, "card_declined", events.StepCapture)
}
