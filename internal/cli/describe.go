package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/bojanz/currency"

	"github.com/rondo-saga/rondo/events"
)

// describe puts an event on one line: publisher, name and what matters most in it.
func describe(e events.Event) string {
	publisher, name, _ := strings.Cut(strings.TrimPrefix(e.EventType(), "rondo.event."), ".")
	return strings.TrimSpace(fmt.Sprintf("%-10s %-27s %s", publisher, name, gist(e)))
}

func gist(e events.Event) string {
	switch e := e.(type) {
	case events.StockReceived:
		return fmt.Sprintf("%d × %s", e.Quantity, e.SKU)
	case events.StockChanged:
		return fmt.Sprintf("%d available", e.Available)
	case events.OrderCreated:
		return money(e.Total, e.Currency)
	case events.OrderCancelled:
		return e.Reason
	case events.InventoryReserved:
		return lines(e.Items)
	case events.InventoryCommitted:
		return lines(e.Items)
	case events.InventoryReleased:
		return lines(e.Items)
	case events.InventoryReservationFailed:
		return e.Reason
	case events.PaymentAuthorized:
		return money(e.Amount, e.Currency) + " held"
	case events.PaymentCaptured:
		return money(e.Amount, e.Currency) + " taken"
	case events.PaymentVoided:
		return money(e.Amount, e.Currency) + " released"
	case events.PaymentFailed:
		return e.Reason
	case events.DeliveryDispatched:
		return "tracking number " + e.TrackingNumber
	case events.DeliveryFailed:
		return e.Reason
	case events.MessageDeadLettered:
		return e.Error
	default:
		return ""
	}
}

func lines(items []events.Line) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = fmt.Sprintf("%d × %s", item.Quantity, item.SKU)
	}
	return strings.Join(parts, ", ")
}

func money(minorUnits int64, code string) string {
	amount, err := currency.NewAmountFromInt64(minorUnits, code)
	if err != nil {
		return strconv.FormatInt(minorUnits, 10) + " minor units of " + code
	}
	return amount.String()
}
