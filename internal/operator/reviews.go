package operator

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
)

// A Review is an open review and the service that holds it.
type Review struct {
	Service string `json:"service"`
	events.Review
}

// A ReviewFilter passes the reviews that match each field that is set.
type ReviewFilter struct{ Service, Call, Order string }

// ReviewPages yields one service's open reviews, a page at a time. An error ends it.
func (c *Client) ReviewPages(ctx context.Context, service string) iter.Seq2[[]events.Review, error] {
	return pages(ctx, c, events.QueryReviews(service),
		func(page events.Reviews) ([]events.Review, bool) { return page.Reviews, page.HasMore },
		func(r events.Review) string { return r.OrderID })
}

// Reviews returns the open ones that it could read, oldest first, along with any error.
func (c *Client) Reviews(ctx context.Context, filter ReviewFilter) ([]Review, error) {
	var found []Review
	var errs []error
	asked := slices.DeleteFunc(c.Namespace.reviewers(), func(service string) bool { return !matches(filter.Service, service) })
	for _, service := range asked {
		for page, err := range c.ReviewPages(ctx, service) {
			if !isExcused(asked, service, err) {
				errs = append(errs, err)
			}
			for _, r := range page {
				if matches(filter.Call, catalog.KindOfCall(r.Call)) && matchesID(filter.Order, r.OrderID) {
					found = append(found, Review{service, r})
				}
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Review) int { return a.OpenedAt.Compare(b.OpenedAt) })
	return found, errors.Join(errs...)
}

// ReviewsByID returns the open reviews that the ids or their beginnings name, under what was given.
// It leaves the other services alone, so they may be down.
func (c *Client) ReviewsByID(ctx context.Context, ids ...string) (map[string]Review, error) {
	found := map[string]Review{}
	for _, service := range c.Namespace.reviewers() {
		isNamed := slices.ContainsFunc(ids, func(id string) bool { return strings.HasPrefix(id, service+"-") })
		if !isNamed {
			continue
		}
		open, err := c.Reviews(ctx, ReviewFilter{Service: service})
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			if !strings.HasPrefix(id, service+"-") {
				continue
			}
			review, err := completed(id, open, reviewID)
			if Unanswered(err) {
				return nil, err
			}
			if err == nil {
				found[id] = review
			}
		}
	}
	return found, nil
}

// DecideReviews sends a decision on the reviews with these ids or, if there are no
// ids, on all that pass the filter. It waits up to timeout for the answers.
func (c *Client) DecideReviews(ctx context.Context, d Decision, ids []string, filter ReviewFilter, timeout time.Duration) ([]*Outcome, error) {
	return c.decide(ctx, d, timeout, func() (outcomes []*Outcome, _ error) {
		chosen, err := c.chooseReviews(ctx, ids, filter)
		for _, review := range chosen {
			o := &Outcome{ReviewID: review.ReviewID, OrderID: review.OrderID, Result: ResultRefused}
			switch {
			case review.OrderID == "":
				o.Detail = "no open review has this id"
			case !slices.Contains(review.Decisions, string(d.Verb)):
				o.Detail = review.Call + " allows only " + strings.Join(review.Decisions, " or ")
			default:
				o.Result, o.Detail = ResultUnanswered, "the decision is stored; it may be waiting for a try in flight"
			}
			outcomes = append(outcomes, o)
		}
		return outcomes, err
	})
}

// chooseReviews returns each review once. One that is not open has only its id.
func (c *Client) chooseReviews(ctx context.Context, ids []string, filter ReviewFilter) (chosen []Review, _ error) {
	if len(ids) == 0 {
		return c.Reviews(ctx, filter)
	}
	open, err := c.ReviewsByID(ctx, ids...)
	for _, id := range ids {
		review := open[id]
		review.ReviewID = cmp.Or(review.ReviewID, id)
		chosen = append(chosen, review)
	}
	return once(chosen, reviewID), err
}

func reviewID(r Review) string { return r.ReviewID }
