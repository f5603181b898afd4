package retention

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// The keys are random, which is the worst case for their index.
const insertExpired = `
	INSERT INTO outbox_inbox (key, digest, received_at)
	SELECT substr(sha256(int4send(n)), 1, 28), substr(sha256(int4send(-n)), 1, 16),
		now() - interval '30 days' + n * interval '1 second'
	FROM generate_series(1, 1000000) AS n`

const expiredRemain = `
	SELECT count(*) FROM (SELECT FROM outbox_inbox WHERE received_at < now() - interval '15 days'
		ORDER BY received_at DESC LIMIT 1) AS newest`

// BenchmarkPruning reports the time from OrderRequested to OrderCreated before,
// while and after the order service prunes a million inbox rows. Run it with -benchtime 1x.
func BenchmarkPruning(tb *testing.B) {
	b := newBench(tb)
	const quiet = 15 * time.Second
	service := b.serve(rig.Order)
	b.traffic("before", func(passed time.Duration) bool { return passed > quiet })

	b.stop(service)
	for _, sql := range []string{insertExpired, `VACUUM ANALYZE outbox_inbox`, `CHECKPOINT`} {
		_, err := b.databases[rig.Order].Exec(b.Context(), sql)
		must(b, err)
	}
	b.serve(rig.Order) // a service begins to prune as it starts
	start := time.Now()
	b.traffic("during", func(time.Duration) bool { return b.count(rig.Order, expiredRemain) == 0 })
	b.ReportMetric(time.Since(start).Seconds(), "pruning-s")

	b.traffic("after", func(passed time.Duration) bool { return passed > quiet })
}

// traffic places orders at a steady rate, asking once a second whether that is enough.
// An order's id is the time at which it was due, so a stall counts against all that it delays.
func (b *bench) traffic(phase string, enough func(passed time.Duration) bool) {
	const perSecond = 200
	latencies := make(chan time.Duration, 1<<20)
	sub, err := b.nats.Subscribe(events.OrderCreated{}.EventType(), func(m *nats.Msg) {
		e, err := envelope.Parse(m.Subject, m.Header, m.Data)
		if err != nil {
			b.Error(err)
			return
		}
		due, _ := strconv.ParseInt(e.Subject(), 10, 64) // it was written below
		latencies <- time.Since(time.Unix(0, due))
	})
	must(b, err)

	start, sent := time.Now(), 0
	for ; sent == 0 || sent%perSecond != 0 || !enough(time.Since(start)); sent++ {
		due := start.Add(time.Duration(sent) * time.Second / perSecond)
		time.Sleep(time.Until(due))
		b.place(strconv.FormatInt(due.UnixNano(), 10))
	}
	b.await("every order to be created", 10*time.Millisecond, func() bool { return len(latencies) >= sent })
	must(b, sub.Unsubscribe())

	sorted := make([]time.Duration, sent)
	for i := range sorted {
		sorted[i] = <-latencies
	}
	slices.Sort(sorted)
	for name, place := range map[string]int{"p50": sent / 2, "p99": sent * 99 / 100, "max": sent - 1} {
		b.ReportMetric(sorted[place].Seconds()*1000, phase+"-"+name+"-ms")
	}
}
