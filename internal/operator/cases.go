package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/query"
)

// A Case is a case and the service that holds it.
type Case struct {
	Service string `json:"service"`
	events.Case
}

// A CaseFilter passes the cases that match each field that is set.
type CaseFilter struct{ Service, Kind, Order string }

// CasePages yields one service's open cases, a page at a time. An error ends it.
func (c *Client) CasePages(ctx context.Context, service string) iter.Seq2[[]events.Case, error] {
	return pages(ctx, c, events.QueryCases(service),
		func(page events.Cases) ([]events.Case, bool) { return page.Cases, page.HasMore },
		func(open events.Case) string { return open.CaseID })
}

// Cases returns the open ones that it could read, oldest first, along with any error.
func (c *Client) Cases(ctx context.Context, filter CaseFilter) ([]Case, error) {
	var found []Case
	var errs []error
	for _, service := range catalog.Reconcilers().Names() {
		if !matches(filter.Service, service) {
			continue
		}
		for page, err := range c.CasePages(ctx, service) {
			errs = append(errs, err)
			for _, open := range page {
				if matches(filter.Kind, open.Kind) && matchesID(filter.Order, open.OrderID) {
					found = append(found, Case{service, open})
				}
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Case) int { return a.OpenedAt.Compare(b.OpenedAt) })
	return found, errors.Join(errs...)
}

// Case returns a case, open or closed. The beginning of its id names one that is open.
func (c *Client) Case(ctx context.Context, id string) (Case, error) {
	service := catalog.Reconcilers().Owner(id)
	if service == "" {
		return Case{}, query.ErrNotFound
	}
	found, err := ask[events.Case](ctx, c, events.QueryCase(service), events.CaseQuery{CaseID: id})
	if !errors.Is(err, query.ErrNotFound) {
		return Case{service, found}, err
	}
	open, err := c.Cases(ctx, CaseFilter{Service: service})
	if err != nil {
		return Case{}, err
	}
	return completed(id, open, caseID)
}

func caseID(c Case) string { return c.CaseID }

// DecideCases sends a decision on the cases with these ids or, if there are no
// ids, on all that pass the filter. It waits up to timeout for the answers.
func (c *Client) DecideCases(ctx context.Context, d Decision, ids []string, filter CaseFilter, timeout time.Duration) ([]*Outcome, error) {
	return c.decide(ctx, d, timeout, func() (outcomes []*Outcome, _ error) {
		chosen, err := c.chooseCases(ctx, ids, filter)
		for _, each := range chosen {
			o := &Outcome{CaseID: each.CaseID, OrderID: each.OrderID, Result: ResultRefused}
			switch {
			case each.Kind == "":
				o.Detail = "no case has this id"
			case !each.ClosedAt.IsZero():
				o.Detail = fmt.Sprintf("%s has closed it already: %s", each.Operator, each.Note)
			default:
				o.Result, o.Detail = ResultUnanswered, "the decision is stored"
			}
			outcomes = append(outcomes, o)
		}
		return outcomes, err
	})
}

// chooseCases returns each case once. One that is unknown has only its id.
func (c *Client) chooseCases(ctx context.Context, ids []string, filter CaseFilter) (chosen []Case, _ error) {
	if len(ids) == 0 {
		return c.Cases(ctx, filter)
	}
	for _, id := range ids {
		found, err := c.Case(ctx, id)
		if Unanswered(err) {
			return nil, err
		}
		found.CaseID = cmp.Or(found.CaseID, id)
		chosen = append(chosen, found)
	}
	return once(chosen, caseID), nil
}

// QueryClosedCases is where the console answers a [ClosedCasesQuery] with [ClosedCases].
// It is between Rondo's own programs, and no part of the contract.
const QueryClosedCases = "rondo.query.console.closed_cases"

// A ClosedCasesQuery names the last case of the page before, if there was one.
type ClosedCasesQuery struct {
	Before   time.Time `json:"before,omitzero"`
	BeforeID string    `json:"before_id,omitzero"`
}

// ClosedCases is one page of them, the latest first.
type ClosedCases struct {
	Cases   []ClosedCase `json:"cases"`
	HasMore bool         `json:"has_more"`
}

// A ClosedCase has only its id, service and time if the console did not hear how it closed.
type ClosedCase struct {
	Service  string    `json:"service"`
	CaseID   string    `json:"case_id"`
	Kind     string    `json:"kind,omitzero"`
	OrderID  string    `json:"order_id,omitzero"`
	ClosedAt time.Time `json:"closed_at"`
	Operator string    `json:"operator,omitzero"`
	Note     string    `json:"note,omitzero"`
	Accepted bool      `json:"accepted,omitzero"`
}

// ClosedCases asks the console for all that pass the filter, the latest first.
func (c *Client) ClosedCases(ctx context.Context, filter CaseFilter) (found []ClosedCase, _ error) {
	var q ClosedCasesQuery
	for {
		page, err := ask[ClosedCases](ctx, c, QueryClosedCases, q)
		for _, closed := range page.Cases {
			if matches(filter.Service, closed.Service) && matches(filter.Kind, closed.Kind) && matchesID(filter.Order, closed.OrderID) {
				found = append(found, closed)
			}
			q = ClosedCasesQuery{closed.ClosedAt, closed.CaseID}
		}
		if err != nil || !page.HasMore || len(page.Cases) == 0 {
			return found, err
		}
	}
}
