package pages

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/services/console/internal/store"
)

type option struct{ Value, Label string }

// A filter is one of the menus over the list.
type filter struct {
	Name, Label string
	Unset       string // the label of its empty choice
	Options     []option
	Chosen      string
}

var filters = []filter{
	{Name: "need", Label: "Attention", Unset: "Any", Options: []option{
		{string(store.NeedStuck), "Stuck"},
		{string(store.NeedRetrying), "Retrying"},
		{string(store.NeedReview), "Under review"},
		{string(store.NeedOpen), "Open"},
		{string(store.NeedUnpaid), "Yet to pay"},
		{string(store.NeedRefunded), "Refunded"},
		{string(store.NeedDisputed), "Disputed"},
	}},
	{Name: "status", Label: "Status", Unset: "Any", Options: []option{
		{"pending", "Pending"}, {"completed", "Completed"}, {"cancelling", "Cancelling"}, {"cancelled", "Cancelled"}, {"rejected", "Rejected"},
	}},
	{Name: "step", Label: "Failed step", Unset: "Any", Options: stepOptions()},
	{Name: "sort", Label: "Sort", Unset: "Newest first", Options: []option{
		{string(store.SortOldest), "Oldest first"}, {string(store.SortLargest), "Largest first"}, {string(store.SortDue), "Due soonest"},
	}},
}

func stepOptions() (options []option) {
	for _, step := range catalog.Steps() {
		options = append(options, option{step.Name, strings.ToUpper(step.Name[:1]) + step.Name[1:]})
	}
	return options
}

var searchParams = []string{"q", "need", "status", "step", "reason", "stage", "from", "to"}

// search refuses a filter that it does not know, which an action would take for "all".
func (v *visit) search() (store.Search, error) {
	for _, f := range filters {
		if value := v.param(f.Name); value != "" && !slices.ContainsFunc(f.Options, func(o option) bool { return o.Value == value }) {
			return store.Search{}, badRequest(v.t("There is no filter %s=%q.", f.Name, value))
		}
	}
	days, err := v.days()
	return store.Search{
		Text: v.param("q"), Need: store.Need(v.param("need")), Status: events.Status(v.param("status")),
		FailedStep: v.param("step"), Reason: v.param("reason"), Stage: v.param("stage"),
		From: days.Start, Until: days.End, Sort: store.Sort(v.param("sort")),
	}, err
}

// searchPairs returns the search's parameters that are set.
func (v *visit) searchPairs() (pairs []string) {
	for _, name := range searchParams {
		if value := v.param(name); value != "" {
			pairs = append(pairs, name, value)
		}
	}
	return pairs
}

// describeSearch leaves out the text, which may be personal and would outlast erasure in the audit log.
func (v *visit) describeSearch() string {
	var parts []string
	for pair := range slices.Chunk(v.searchPairs(), 2) {
		parts = append(parts, v.describeParam(pair[0], pair[1]))
	}
	return v.t("Orders matching: %s", cmp.Or(strings.Join(parts, ", "), v.t("all")))
}

// describeParam words a parameter of a search as its form does.
func (r reader) describeParam(name, value string) string {
	for _, f := range filters {
		if i := slices.IndexFunc(f.Options, func(o option) bool { return o.Value == value }); f.Name == name && i >= 0 {
			return r.translate(f.Label) + " = " + r.translate(f.Options[i].Label)
		}
	}
	switch name {
	case "reason":
		return r.t("Reason: %s", r.code(value))
	case "stage":
		return r.t("Open after %s", value)
	case "from":
		return r.t("First day") + " = " + value
	case "to":
		return r.t("Last day") + " = " + value
	}
	return r.t("a search term")
}

type ordersView struct {
	list[store.Summary]
	Search   store.Search
	From, To string
	Filters  []filter
	Filtered bool
	Buttons  []button
	Picked   []button // for the selected rows
	Count    int64
	Capped   bool // counting has stopped short

	Named       string          // the order whose whole id the text is
	Letters     []store.Problem // requests that match, and never became an order
	ErasedUntil time.Time       // set if that may be why nothing was found
	Debts       []store.Debt
}

// find fills in all that the database says about the search.
func (s *Site) find(v *visit, view *ordersView) (err error) {
	ctx, q := v.Context(), view.Search
	cursor := func(o store.Summary) string { return dated(o.PlacedAt, o.OrderID) }
	if !q.Sort.ByTime() {
		q.Offset = v.offsetCursor()
		cursor = func(store.Summary) string { return strconv.Itoa(q.Offset + store.PageSize) }
	} else if q.After, q.AfterID, err = v.datedCursor(); err != nil {
		return err
	}
	found, err := s.store.Orders(ctx, q, store.PageSize+1)
	if err != nil {
		return err
	}
	view.list, view.Count = paged(v, found, cursor), int64(len(found))
	if view.Next != "" || v.param("after") != "" {
		if view.Count, err = s.store.Count(ctx, q); err != nil {
			return err
		}
		view.Capped = view.Count >= q.MostCounted()
	}
	if q.Need == store.NeedUnpaid {
		if view.Debts, err = s.store.Debts(ctx); err != nil {
			return err
		}
	}
	if q.Text == "" {
		return nil
	}
	if view.Named, err = s.store.Named(ctx, q.Text); err != nil {
		return err
	}
	if view.Letters, err = s.store.LettersAbout(ctx, q.Text); err != nil || view.Count > 0 {
		return err
	}
	view.ErasedUntil, err = s.store.ErasedUntil(ctx, q)
	return err
}

func (s *Site) orders(v *visit) (page, error) {
	q, err := v.search()
	if err != nil {
		return page{}, err
	}
	view := ordersView{Search: q, From: v.param("from"), To: v.param("to"), Filters: slices.Clone(filters), Filtered: len(v.searchPairs()) > 0}
	if err := s.find(v, &view); err != nil {
		return page{}, err
	}
	// The box in the header goes straight to an order that it names.
	if v.param("jump") != "" && view.Named != "" {
		return page{redirect: link("/order", "id", view.Named)}, nil
	}
	if v.param("jump") != "" && view.Count == 1 && len(view.Rows) == 1 && len(view.Letters) == 0 {
		return page{redirect: link("/order", "id", view.Rows[0].OrderID)}, nil
	}
	for i, f := range filters {
		view.Filters[i].Chosen = v.param(f.Name)
	}
	if v.mayAct() && view.Filtered {
		// Later pages may hold what this one does not.
		offer := func(verb operator.Verb, label string, applies func(store.Summary) bool) {
			if view.Next != "" && (q.Status == "" || verb == operator.Retry || q.Status == events.StatusPending) || slices.ContainsFunc(view.Rows, applies) {
				b := buttonFor(verb, append(v.searchPairs(), "matching", "orders")...)
				b.Label = label
				view.Buttons = append(view.Buttons, b)
			}
		}
		offer(operator.Retry, "Retry all under review", func(o store.Summary) bool { return o.Review })
		offer(operator.Cancel, "Cancel all pending", func(o store.Summary) bool { return o.Status == events.StatusPending })
	}
	view.Picked = v.buttons([]operator.Verb{operator.Retry, operator.Cancel})
	return page{template: "orders", Title: "Orders", Section: "/orders", Live: true, Data: view}, nil
}
