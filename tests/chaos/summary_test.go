package chaos

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// A tally counts things by name.
type tally map[string]int

func (t tally) String() string {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintf(&lines, "%8d  %s\n", t[name], name)
	}
	return lines.String()
}

func (r *run) summary(b *books, findings []finding) string {
	orders, plots, faults, met := tally{}, tally{}, tally{}, tally{"orders ended before the last fault had passed": r.endedEarly}
	for _, p := range r.trade.orders {
		row := b.orders[p.OrderID]
		orders[strings.TrimSuffix(fmt.Sprintf("%s: %s", row.Status, row.Reason), ": ")]++
		if p.story != nil {
			plots[p.story.name]++
		}
		if p.overHTTP {
			met["orders through the gateway"]++
		}
		met["requests of stories"] += len(p.requests)
		if b.cancelledInTime(p) {
			met["cancellations just before the end of a hold"]++
		}
		if b.capturedByHand(p) {
			met["halves captured in the dashboard"]++
		}
	}
	met["dispatches under review"] = len(b.reviews)
	met["open cases"], met["events in the feed"], met["webhooks lost"] = len(b.cases), len(b.feed), int(r.sys.webhooksLost.Load())
	for _, peak := range b.peakMemory {
		met["MB in the largest replica"] = max(met["MB in the largest replica"], int(peak>>20))
	}
	runs, mails := tally{}, tally{}
	for _, d := range b.dossiers {
		runs[d.Ending()]++
	}
	for _, got := range b.mails {
		mails[got.kind]++
		met["answers of the mail server lost"] += got.unanswered
		met["mails sent again after a yes"] += max(0, got.answered-1)
	}
	for sku := range r.trade.recounted {
		if strings.HasPrefix(sku, "import-") {
			met["counts in imports"]++
		}
	}
	for _, f := range r.passed {
		faults[f.kind]++
	}
	for _, in := range r.trade.inputs {
		met["inputs sent again"] += max(0, len(in.sentAt)-1)
	}
	for _, record := range b.records {
		for _, request := range record.Requests {
			met["provider requests"]++
			if request.Lost {
				met["provider replies lost"]++
			}
			if request.Status == http.StatusInternalServerError {
				met["provider 500s"]++
			}
			if request.Status == http.StatusTooManyRequests {
				met["provider 429s"]++
			}
		}
		met["refunds"] += len(record.Refunds)
		met["disputes"] += len(record.Disputes)
	}
	return fmt.Sprintf("seed %d: %d findings in %v, of which %v after the last fault\n%d orders\n%vtheir stories\n%v"+
		"%d runs of a flow\n%v%d mails\n%v%d faults\n%von the way\n%vresident MB: the median of each tenth of the orders\n%s",
		r.seed, len(findings), time.Since(r.began).Round(time.Second), time.Since(r.healed).Round(time.Second),
		len(r.trade.orders), orders, plots, len(b.dossiers), runs, len(b.mails), mails, len(r.passed), faults, met, memoryTable(b.footprints, len(r.trade.orders)))
}

// report fails the test with a few findings of each breach.
func report(t *testing.T, findings []finding) {
	t.Helper()
	counts := tally{}
	for _, f := range findings {
		if counts[string(f.breach)]++; counts[string(f.breach)] <= 5 {
			t.Errorf("%s: %s: %s", f.breach, f.subject, f.detail)
		}
	}
	if len(counts) > 0 {
		t.Errorf("findings in all:\n%v", counts)
	}
}
