package console_test

import (
	"fmt"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

// BenchmarkPages times whole pages, from the session's check to the last byte of HTML.
func BenchmarkPages(b *testing.B) {
	bed, began := start(b, 1, 90*day), time.Now()
	bed.fill(*stored)
	b.Log("filled in", time.Since(began).Round(time.Second))
	newest := fmt.Sprintf("o-%07d", *stored-1)
	deep := "after=" + url.QueryEscape(time.Now().Add(-80*day).UTC().Format(time.RFC3339)+" x")
	for _, p := range []struct{ name, address string }{
		{"overview", "/"},
		{"overview of 30 days", "/?window=30d"},
		{"orders", "/orders"},
		{"orders 80 days back", "/orders?" + deep},
		{"by id", "/orders?q=" + newest},
		{"by a number that begins others", "/orders?q=" + url.QueryEscape("#100")},
		{"by one digit", "/orders?q=1"},
		{"by postal code", "/orders?q=123-4567"},
		{"by metadata of one in 125", "/orders?q=giftwrap"},
		{"by metadata of the oldest tenth", "/orders?q=autumn"},
		{"by e-mail", "/orders?q=c-77@example.com"},
		{"by phone", "/orders?q=090-1234-5678"},
		{"by part of a phone", "/orders?q=5678"},
		{"by a surname of one in 400", "/orders?q=" + url.QueryEscape("鈴木")},
		{"by one character", "/orders?q=" + url.QueryEscape("花")},
		{"by metadata of one in 50", "/orders?q=winter"},
		{"by a domain that all have", "/orders?q=example.com"},
		{"common words and rare failure", "/orders?q=example.com&step=book"},
		{"by a prefix that all have", "/orders?q=o-0"},
		{"oldest first", "/orders?sort=oldest"},
		{"largest first", "/orders?sort=largest"},
		{"yet to pay", "/orders?need=unpaid&sort=due"},
		{"a surname among them", "/orders?need=unpaid&sort=due&q=" + url.QueryEscape("鈴木")},
		{"by reference", "/orders?q=pi_4242"},
		{"no match", "/orders?q=absent"},
		{"by common SKU", "/orders?q=tea"},
		{"by common SKU 80 days back", "/orders?q=tea&" + deep},
		{"common SKU and cancelled", "/orders?q=tea&status=cancelled"},
		{"common SKU and stuck", "/orders?q=tea&need=stuck"},
		{"common SKU that is never cancelled", "/orders?q=cup&status=cancelled"},
		{"common SKU and rare failure", "/orders?q=cup&step=book"},
		{"by reason", "/orders?status=cancelled&reason=card_declined"},
		{"rare e-mail and common failure", "/orders?q=c-77@example.com&step=authorize"},
		{"completed", "/orders?status=completed"},
		{"rejected", "/orders?status=rejected"},
		{"rare failure", "/orders?step=book"},
		{"completed and failure", "/orders?status=completed&step=authorize"},
		{"stuck", "/orders?need=stuck"},
		{"retrying", "/orders?need=retrying"},
		{"under review", "/orders?need=review"},
		{"one order", "/order?id=" + newest},
		{"reviews", "/reviews"},
		{"stock", "/stock"},
		{"audit", "/audit"},
		{"one group", "/reviews?service=payment&topic=capture&cause=cause+102"},
		{"confirm 5,000 cancellations", "/act?verb=cancel&matching=orders&need=stuck"},
		{"confirm 2,000 retries", "/act?verb=retry&matching=orders&q=tea"},
	} {
		b.Run(p.name, func(b *testing.B) {
			var slowest time.Duration
			for b.Loop() {
				began := time.Now()
				bed.get(p.address)
				slowest = max(slowest, time.Since(began))
			}
			b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
		})
	}
}

// BenchmarkProjection publishes b.N completed orders, 100 at a time with their events interleaved, until all are read.
func BenchmarkProjection(b *testing.B) {
	bed := start(b, 1, 7*day)
	var stories [][]*nats.Msg
	for i := range b.N {
		stories = append(stories, story(b, time.Now().Add(-time.Minute), completed(fmt.Sprint("o-", i))...))
	}
	b.ResetTimer()
	for together := range slices.Chunk(stories, 100) {
		for step := range together[0] {
			for _, messages := range together {
				_, err := bed.js.PublishAsync(messages[step].Subject, messages[step].Data)
				must(b, err)
			}
		}
		<-bed.js.PublishAsyncComplete()
	}
	bed.catchUp()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "orders/s")
	if got := bed.text(`SELECT count(*) FROM orders WHERE status = 'completed' AND idle_from IS NULL`); got != fmt.Sprint(b.N) {
		b.Errorf("%s orders are complete, want %d", got, b.N)
	}
}
