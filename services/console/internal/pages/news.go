package pages

import (
	"maps"
	"slices"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/services/console/internal/store"
)

// The thresholds are those of the alerts in deploy/monitoring/alerts.yml.
const (
	jumpWindow  = 5 * time.Minute
	jumpLeast   = 5
	jumpShare   = 0.25
	quietWindow = 15 * time.Minute
	busyWindow  = 2 * time.Hour
	busyLeast   = 100
	mailWindow  = 15 * time.Minute
)

// An order that ends for one of these reasons has not failed: somebody chose so.
var chosenEndings = []string{events.ReasonRequested, events.ReasonUnknownOrder, events.ReasonNotPaid}

// A headline is something that the business should know now.
type headline struct{ Text, Link string }

// headlines takes the tallies of the busy window, by the minute.
func (r reader) headlines(now time.Time, tallies []store.Tally, troubles store.Troubles) (news []headline) {
	sum := func(window time.Duration, names ...string) (n int64) {
		for _, t := range tallies {
			isChosen := t.Name == "OrderCancelled" && slices.Contains(chosenEndings, t.Reason)
			if slices.Contains(names, t.Name) && !isChosen && !t.At.Before(now.Add(-window).Truncate(time.Minute)) {
				n += t.Count
			}
		}
		return n
	}
	jumped := func(part, whole int64) bool { return part >= jumpLeast && float64(part) > jumpShare*float64(whole) }
	arrived := func(window time.Duration) int64 { return sum(window, "OrderCreated", "OrderRejected") }

	if failed, ended := sum(jumpWindow, "OrderCancelled"), sum(jumpWindow, "OrderCancelled", "OrderCompleted"); jumped(failed, ended) {
		news = append(news, headline{r.t("%d of %d orders have failed in the last five minutes.", failed, ended), "/orders?status=cancelled"})
	}
	if rejected := sum(jumpWindow, "OrderRejected"); jumped(rejected, arrived(jumpWindow)) {
		news = append(news, headline{r.t("%d of %d requests have been rejected in the last five minutes.", rejected, arrived(jumpWindow)), "/orders?status=rejected"})
	}
	if arrived(quietWindow) == 0 && arrived(busyWindow) >= busyLeast {
		news = append(news, headline{r.t("No order has arrived for 15 minutes, after %d in two hours.", arrived(busyWindow)), "/orders"})
	}
	if lost := sum(mailWindow, store.TallyLostMail); lost > 0 {
		news = append(news, headline{Text: r.t("%s could not be sent in the last 15 minutes.", r.counted(lost, "mail"))})
	}
	if troubles.Disputes > 0 {
		news = append(news, headline{r.t("Not yet dealt with: %s.", r.counted(troubles.Disputes, "dispute")), "/cases"})
	}
	if troubles.Shortages > 0 {
		news = append(news, headline{r.t("The shelf lacks units of %s that customers have ordered.", r.counted(troubles.Shortages, "SKU")), "/stock?low=0"})
	}
	return news
}

// takings are the totals of the completed orders in one currency, and the refunds.
type takings struct {
	Currency        string
	Taken, Refunded int64
}

func takingsIn(tallies []store.Tally) (all []takings) {
	byCurrency := map[string]takings{}
	for _, t := range tallies {
		sum := byCurrency[t.Reason]
		switch sum.Currency = t.Reason; t.Name {
		case store.TallyTaken:
			sum.Taken += t.Count
		case store.TallyRefunded:
			sum.Refunded += t.Count
		default:
			continue
		}
		byCurrency[t.Reason] = sum
	}
	for _, currency := range slices.Sorted(maps.Keys(byCurrency)) {
		all = append(all, byCurrency[currency])
	}
	return all
}

type healthView struct {
	store.Health
	Optional bool
}

// business is the part of the overview that is not about single orders.
type business struct {
	News     []headline
	Takings  []takings
	Checkout store.CheckoutTime
	Services []healthView
}

func (s *Site) business(v *visit, from time.Time, tallies []store.Tally) (b business, _ error) {
	now := time.Now()
	recent, err := s.store.Tallies(v.Context(), now.Add(-busyWindow).Truncate(time.Minute), time.Minute)
	if err != nil {
		return b, err
	}
	troubles, err := s.store.Troubles(v.Context())
	if err != nil {
		return b, err
	}
	surveyed, err := s.store.Health(v.Context())
	if err != nil {
		return b, err
	}
	b.News, b.Takings = v.headlines(now, recent, troubles), takingsIn(tallies)
	for _, service := range catalog.Services() {
		for _, health := range surveyed {
			if health.Service == service.Name {
				b.Services = append(b.Services, healthView{health, service.Optional})
			}
		}
	}
	b.Checkout, err = s.store.CheckoutTime(v.Context(), from)
	return b, err
}
