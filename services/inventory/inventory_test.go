package inventory

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/go-json-experiment/json"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/draw"
	"github.com/rondo-saga/rondo/internal/lookahead"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/saga"
	"github.com/rondo-saga/rondo/saga/scenario"
	"github.com/rondo-saga/rondo/services/internal/servicetest"
	"github.com/rondo-saga/rondo/services/internal/storetest"
	"github.com/rondo-saga/rondo/services/internal/wire"
	"github.com/rondo-saga/rondo/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestScenarios(t *testing.T) {
	runScripts(t, Rules())
	t.Run("reported", func(t *testing.T) {
		t.Chdir("reported") // scripts are read from a folder named testdata
		runScripts(t, ReportedRules())
	})
}

func runScripts(t *testing.T, rules saga.Rules[Book]) {
	// A script writes the service's own input as if it were an event. A receipt of the SKU "import" stands for a whole import.
	const ahead = "rondo.event.inventory.OrderAhead"
	rules.Hears = append(rules.Hears, ahead)
	decide := rules.Decide
	rules.Decide = func(b *Book, in saga.Input) saga.Effects {
		if receipt, is := in.Event.(events.StockReceived); is && receipt.SKU == "import" {
			b.Importing = true
			return saga.Effects{}
		}
		return decide(b, in)
	}
	decode := func(e event.Event) (string, saga.Event, error) {
		if e.Type() != ahead {
			return wire.Decode(e)
		}
		var order lookahead.Order
		err := json.Unmarshal(e.Data(), &order)
		return order.OrderID, order, err
	}
	servicetest.RunScripts(t, scenario.Service[Book]{Rules: rules, Decode: decode, Query: func(b *Book, _ bool) string {
		return strings.Replace(fmt.Sprintf("%+v", b.Stock.Get("tea").report("tea")), " Unshipped:0 Missing:0", "", 1)
	}})
}

func TestReservationsRoundTrip(t *testing.T) {
	storetest.RoundTrip(t, storetest.Table[Book, reservation]{
		Migrations: migrations, Store: store{},
		Rows: func(b *Book) *saga.Rows[reservation] { return &b.Reservations },
		Draw: func(from draw.Source) reservation {
			text := func() string { return storetest.Text(from) }
			lines := func() []events.Line {
				return draw.Slice(from, 1, 5, func() events.Line { return events.Line{SKU: text(), Quantity: from.AtLeast(1)} })
			}
			r := reservation{
				State:     draw.OneOf(from, waiting, reserved, committed, released, failed, skipped),
				Completed: from.Flag(),
			}
			if r.State == reserved || r.State == committed || r.State == released {
				r.Lines = lines()
			}
			if r.State == committed {
				r.Departure, r.Unshipped, r.Version = draw.OneOf(from, untracked, onDispatch, onReport), lines(), from.AtLeast(0)
				r.Shipments = []shipment{{ID: text(), Items: lines(), Statuses: statusOrder[:2], TrackingNumber: text(), Carrier: text()}}
				r.Returns = []goodsReturn{{ID: text(), Restocked: lines(), NotRestocked: lines()}}
				r.Withdrawn, r.PutBack = from.Flag(), lines()
			}
			if from.Flag() {
				r.Refused = []int64{from.Number()}
				r.Parked = []request{
					{Place: drawPlace(from), Shipment: &events.ShipmentReported{
						OrderID: text(), ShipmentID: text(), Status: events.ShipmentLost, Items: lines(),
						TrackingNumber: text(), Carrier: text(), At: storetest.Time(from),
					}},
					{Return: &events.ReturnReceived{
						OrderID: text(), ReturnID: text(), Items: []events.ReturnedItem{{SKU: text(), Quantity: 1, Restock: from.Flag()}},
					}},
				}
			}
			return r
		},
	})
}

func TestStockRoundTrip(t *testing.T) {
	storetest.RoundTrip(t, storetest.Table[Book, stock]{
		Migrations: migrations, Store: store{},
		Rows:    func(b *Book) *saga.Rows[stock] { return &b.Stock },
		Message: func(sku string) outbox.Message { return outbox.Message{Data: events.StockCounted{SKU: sku}} },
		Draw: func(from draw.Source) stock {
			onHand := from.Between(0, events.MaxOnHand)
			return stock{
				OnHand: onHand, Reserved: from.Between(0, onHand), Version: from.AtLeast(0),
				Unshipped: from.AtLeast(0), Missing: from.AtLeast(0), Changed: drawPlace(from),
				Counted: stockInput{Place: drawPlace(from), Count: from.Flag(), Conditional: from.Flag(), Shelf: from.Flag()},
			}
		},
	})
}

func drawPlace(from draw.Source) outbox.Place {
	return outbox.Place{Stream: from.Number(), Seq: from.Number(), Time: from.Number()}
}
