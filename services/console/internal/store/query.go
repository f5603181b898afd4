package store

import (
	"context"
	"time"

	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/text"
)

// List answers the command line's search.
func (s *Store) List(ctx context.Context, asked operator.OrderSearch) (list operator.OrderList, err error) {
	q := Search{
		Text: text.Storable(asked.Text), Status: asked.Status, FailedStep: asked.FailedStep, Reason: text.Storable(asked.Reason),
		Need: Need(asked.Need), From: asked.From, Until: asked.Until, Sort: Sort(asked.Sort), Offset: max(asked.Offset, 0),
	}
	if orderings[q.Sort] == "" {
		q.Sort = SortNewest
	}
	if q.Sort.ByTime() {
		q.After, q.AfterID, q.Offset = asked.After, asked.AfterID, 0
	}
	found, err := s.Orders(ctx, q, PageSize+1)
	if err != nil {
		return list, err
	}
	list.HasMore = len(found) > PageSize
	for _, o := range found[:min(len(found), PageSize)] {
		list.Orders = append(list.Orders, operator.ListedOrder{
			OrderID: o.OrderID, PlacedAt: o.PlacedAt.UTC(), Status: o.Status, Reason: o.Reason, FailedStep: o.FailedStep,
			Total: o.Total, Currency: o.Currency, Name: o.Name, Email: clip(o.Email), Stuck: o.Stuck, NeedsReview: o.Review,
			Owed: o.Owed, PayBy: o.PayBy.UTC(), Refunded: o.Refunded, Disputed: o.Disputed, Withdrawn: o.Withdrawn, Fulfilment: o.Fulfilment,
		})
	}
	if q.Text == "" || q.Offset > 0 || !q.After.IsZero() {
		return list, nil
	}
	if list.Named, err = s.Named(ctx, q.Text); err != nil {
		return list, err
	}
	var erased time.Time
	if len(found) == 0 {
		if erased, err = s.ErasedUntil(ctx, q); err != nil {
			return list, err
		}
	}
	letters, err := s.LettersAbout(ctx, q.Text)
	list.ErasedUntil, list.DeadLetters = erased.UTC(), column(letters, func(p *Problem) string { return p.ID })
	return list, err
}

// ListClosedCases answers the command line with a page of them.
func (s *Store) ListClosedCases(ctx context.Context, asked operator.ClosedCasesQuery) (operator.ClosedCases, error) {
	closed, err := s.ClosedCases(ctx, asked.Before, text.Storable(asked.BeforeID))
	page := operator.ClosedCases{HasMore: len(closed) > PageSize}
	for _, c := range closed[:min(len(closed), PageSize)] {
		page.Cases = append(page.Cases, operator.ClosedCase{
			Service: c.Service, CaseID: c.ID, Kind: c.Kind, OrderID: c.OrderID, ClosedAt: c.ClosedAt.UTC(),
			Operator: c.Operator, Note: c.Note, Accepted: c.Verb == operator.Accept,
		})
	}
	return page, err
}
