package retention

import (
	"fmt"
	"testing"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// BenchmarkBacklog reports each service's peak memory while it works through
// orders that were all sent before it started. Run it with -benchtime 1x.
func BenchmarkBacklog(b *testing.B) {
	for _, orders := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(orders), func(b *testing.B) { workThrough(newBench(b), orders) })
	}
}

func workThrough(b *bench, orders int) {
	b.stop(b.serve(rig.Order)) // it leaves the stream behind
	b.send("stock", events.StockReceived{SKU: sku, Quantity: int64(orders)})
	for i := range orders {
		b.place(fmt.Sprint("order-", i))
	}
	<-b.js.PublishAsyncComplete()

	b.ResetTimer()
	servers := map[string]server{}
	for _, service := range rig.Services {
		servers[service] = b.serve(service)
	}
	b.await("every parcel to leave", 2*time.Second, func() bool {
		return b.count(rig.Delivery, `SELECT count(*) FROM deliveries WHERE state = 'dispatched'`) == orders
	})
	b.await("all stock to be taken", time.Second, func() bool {
		return b.count(rig.Inventory, `SELECT on_hand FROM stock`) == 0
	})
	b.StopTimer()

	for service, s := range servers {
		b.ReportMetric(b.peakMiB(s), service+"-MiB")
	}
}
