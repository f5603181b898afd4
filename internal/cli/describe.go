package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bojanz/currency"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/text"
)

// gistLimit keeps an order of a thousand lines from filling the screen, in bytes.
const gistLimit = 400

// describe puts an event on one safe line: publisher, name and what matters most in it.
func describe(e events.Event) string {
	return caption(e.EventType(), gist(e))
}

func caption(eventType, detail string) string {
	publisher, name, _ := strings.Cut(strings.TrimPrefix(eventType, "rondo.event."), ".")
	return strings.TrimSpace(fmt.Sprintf("%-10s %-27s %s", printable(publisher), printable(name), text.Clip(printable(detail), gistLimit)))
}

// gist holds outside text as it came.
func gist(e events.Event) string {
	switch e := e.(type) {
	case events.OrderRequested:
		return list(e.Items, ", ", func(item events.Item) string { return units(item.Quantity, item.SKU) })
	case events.CancellationRequested:
		return e.Note
	case events.StockReceived:
		return units(e.Quantity, e.SKU)
	case events.StockCounted:
		return fmt.Sprintf("%d on hand", e.OnHand)

	case events.OrderCreated:
		if !e.HoldUntil.IsZero() {
			return money(e.Total, e.Currency) + ", " + holdWords(e.HoldUntil)
		}
		return money(e.Total, e.Currency)
	case events.OrderRejected:
		return because(e.Reason, list(e.Errors, "; ", func(f events.FieldError) string { return f.Field + " " + f.Message }))
	case events.OrderCancelling:
		return e.Reason
	case events.OrderCompleted:
		return money(e.Total, e.Currency)
	case events.OrderCancelled:
		if e.FailedStep != "" {
			return e.Reason + " at " + e.FailedStep
		}
		return e.Reason
	case events.CancellationRefused:
		return e.Reason

	case events.StockChanged:
		return fmt.Sprintf("%d available", e.Available)
	case events.InventoryReserved:
		return lines(e.Items)
	case events.InventoryCommitted:
		return lines(e.Items)
	case events.InventoryReleased:
		return lines(e.Items)
	case events.InventoryReservationFailed:
		return because(e.Reason, list(e.FailedItems, "; ", func(item events.FailedItem) string {
			return fmt.Sprintf("%s wanted, %d available", units(item.Requested, item.SKU), item.Available)
		}))

	case events.PaymentAuthorized:
		return money(e.Amount, e.Currency) + " held"
	case events.PaymentCaptured:
		return money(e.Amount, e.Currency) + " taken"
	case events.PaymentVoided:
		return money(e.Amount, e.Currency) + " released"
	case events.PaymentRefunded:
		return money(e.Amount, e.Currency) + " paid back"
	case events.PaymentFailed:
		return because(e.Reason, e.Message)
	case events.PaymentCaptureFailed:
		return because(e.Reason, e.Message)

	case events.DeliveryScheduled:
		return "booking " + e.ProviderRef
	case events.DeliveryCancelled:
		return "booking " + e.ProviderRef
	case events.DeliveryDispatched:
		if e.TrackingNumber == "" {
			return "booking " + e.ProviderRef
		}
		return "tracking number " + e.TrackingNumber
	case events.DeliveryFailed:
		return because(e.Reason, e.Message)
	case events.DispatchFailed:
		return because(e.Reason, e.Message)

	case events.PaymentCompensationFailed:
		return "the money is not given back; review " + e.ReviewID
	case events.DeliveryCompensationFailed:
		return "the booking is not cancelled; review " + e.ReviewID
	case events.ReviewOpened:
		return because(fmt.Sprintf("%s, %s after %s", e.ReviewID, e.Call, counted(e.Attempts, "attempt")), e.Error)
	case events.ReviewResolved:
		return because(fmt.Sprintf("%s, %s decides %s", e.ReviewID, e.Operator, e.Decision), e.Note)
	case events.ReviewClosed:
		return e.ReviewID + ", " + closingWords(e)

	case events.MessageDeadLettered:
		return e.Error
	case events.ReplayRequested:
		return fmt.Sprintf("%s of %s, by %s", e.DeadLetterID, e.Service, e.Operator)
	case events.DiscardRequested:
		return gist(events.ReplayRequested(e))
	case events.DeadLetterClosed:
		return fmt.Sprintf("%s %s by %s", e.DeadLetterID, e.Decision, e.Operator)
	default:
		return ""
	}
}

// tone is green for success, red for a refusal and yellow for undoing.
func tone(e events.Event) colour {
	switch e.(type) {
	case events.OrderRequested, events.CancellationRequested, events.StockReceived, events.StockCounted,
		events.ReviewResolved, events.ReplayRequested, events.DiscardRequested:
		return cyan
	case events.OrderCompleted:
		return green
	case events.OrderRejected, events.OrderCancelled, events.CancellationRefused, events.MessageDeadLettered,
		events.InventoryReservationFailed, events.PaymentFailed, events.PaymentCaptureFailed, events.DeliveryFailed,
		events.DispatchFailed, events.PaymentCompensationFailed, events.DeliveryCompensationFailed, events.ReviewOpened:
		return red
	case events.OrderCancelling, events.InventoryReleased, events.PaymentVoided, events.PaymentRefunded, events.DeliveryCancelled:
		return yellow
	case events.InventorySkipped, events.PaymentSkipped, events.DeliverySkipped:
		return faint
	default:
		return plain
	}
}

func holdWords(until time.Time) string {
	return "capture held until " + until.Local().Format("2006-01-02 15:04:05 MST")
}

func because(reason, detail string) string {
	if detail == "" {
		return reason
	}
	return reason + ": " + detail
}

func list[Item any](items []Item, separator string, word func(Item) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = word(item)
	}
	return strings.Join(parts, separator)
}

func lines(items []events.Line) string {
	return list(items, ", ", func(item events.Line) string { return units(item.Quantity, item.SKU) })
}

func units(quantity int64, sku string) string {
	return fmt.Sprintf("%d × %s", quantity, sku)
}

func money(minorUnits int64, code string) string {
	amount, err := currency.NewAmountFromInt64(minorUnits, code)
	if err != nil {
		return strconv.FormatInt(minorUnits, 10) + " minor units of " + code
	}
	return amount.String()
}
