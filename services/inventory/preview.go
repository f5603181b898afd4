package inventory

import (
	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/internal/lookahead"
	"github.com/rondo-saga/rondo/internal/telemetry/traceparent"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/services/internal/wire"
)

// A preview is what the counts that a look has passed will leave of each SKU. It errs on the low
// side: it leaves out receipts, and keeps the counts that have been applied since.
type preview struct {
	lowest  map[countOf]int64
	ordered map[string]int64
}

type countOf struct {
	sku   string
	shelf bool
}

func newPreview() *preview { return &preview{map[countOf]int64{}, map[string]int64{}} }

// read leaves an unreadable message to the service's own consumer, which makes a dead letter of it.
func (p *preview) read(m *nats.Msg) (_ outbox.Message, isOrder bool) {
	e, err := envelope.Parse(m.Subject, m.Header, m.Data)
	if err != nil {
		return outbox.Message{}, false
	}
	key, data, _ := wire.Decode(e)
	switch data := data.(type) {
	case events.StockCounted:
		p.count(data)
	case events.OrderCreated:
		cause := outbox.Cause{ID: e.ID(), Trace: traceparent.OfEvent(e)}
		return outbox.Message{Key: key, Data: p.order(key, linesOf(data.Items)), Cause: cause}, true
	}
	return outbox.Message{}, false
}

// count sets aside the units of the orders before it, since they may be yet to reserve them.
func (p *preview) count(c events.StockCounted) {
	of, units := countOf{sku: c.SKU}, c.OnHand
	if c.OnShelf != nil {
		of.shelf, units = true, *c.OnShelf
	}
	units -= p.ordered[c.SKU]
	if lowest, counted := p.lowest[of]; !counted || units < lowest {
		p.lowest[of] = units
	}
}

func (p *preview) order(orderID string, lines []events.Line) lookahead.Order {
	order := lookahead.Order{OrderID: orderID, Lines: lines}
	for _, line := range lines {
		p.ordered[line.SKU] += line.Quantity
		for _, shelf := range []bool{false, true} {
			if units, counted := p.lowest[countOf{line.SKU, shelf}]; counted {
				order.Counts = append(order.Counts, lookahead.Count{SKU: line.SKU, Units: units, Shelf: shelf})
			}
		}
	}
	return order
}

// size is how many figures it holds.
func (p *preview) size() int { return len(p.lowest) + len(p.ordered) }
