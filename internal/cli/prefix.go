package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/internal/terminal"
)

// A completer turns the beginning of an order's or a run's id into the whole.
type completer struct {
	noun   string
	lookUp func(id string) error
	// scan hands over pages of ids, among which are all with the prefix, for as long as more are wanted.
	scan func(prefix string, wantsMore func(ids []string) bool) error
}

func orderIDs(ctx context.Context, rondo *operator.Client) completer {
	return completer{
		noun:   "order",
		lookUp: func(id string) error { _, err := rondo.Order(ctx, id); return err },
		scan: func(prefix string, wantsMore func([]string) bool) error {
			for page, err := range rondo.Search(ctx, operator.OrderSearch{Text: prefix}) {
				var ids []string
				for _, o := range page.Orders {
					ids = append(ids, o.OrderID)
				}
				if err != nil || !wantsMore(ids) {
					return err
				}
			}
			return nil
		},
	}
}

func runIDs(ctx context.Context, rondo *operator.Client) completer {
	return completer{
		noun:   "run",
		lookUp: func(id string) error { _, err := rondo.Run(ctx, id); return err },
		scan: func(_ string, wantsMore func([]string) bool) error {
			for q := (events.RunsQuery{Limit: events.MaxListLimit}); ; {
				page, err := rondo.Runs(ctx, q)
				var ids []string
				for _, run := range page.Runs {
					ids, q.After = append(ids, run.RunID), run.RunID
				}
				if err != nil || !wantsMore(ids) || !page.HasMore || len(ids) == 0 {
					return err
				}
			}
		},
	}
}

// whole returns the one id that a marked prefix stands for. Anything else stands for itself, as does an id that is known.
func (c completer) whole(term terminal.Streams, typed string) (string, error) {
	prefix, isMarked := operator.Prefix(typed)
	if !isMarked {
		return typed, nil
	}
	if err := c.lookUp(typed); !errors.Is(err, query.ErrNotFound) {
		return typed, err
	}
	ids, err := c.beginningWith(prefix, true)
	switch {
	case err != nil:
		return "", fmt.Errorf("complete the id: %w", err)
	case len(ids) == 0:
		return "", refuse(term, "no %s's id begins with %q", c.noun, prefix)
	case len(ids) > 1:
		return "", refuse(term, "%q and %q both begin with %q: give more of it", ids[0], ids[1], prefix)
	}
	return ids[0], nil
}

// guess is [completer.whole] for showing something to a person, who may leave the mark out.
func (c completer) guess(term terminal.Streams, typed string, flags outputFlags) (string, error) {
	prefix, _ := operator.Prefix(typed)
	mayLackMark := prefix != "" && prefix == typed && !flags.JSON // a program asks about the very id
	if mayLackMark && errors.Is(c.lookUp(typed), query.ErrNotFound) {
		if ids, err := c.beginningWith(prefix, false); err == nil && len(ids) == 1 {
			return ids[0], nil
		}
	}
	return c.whole(term, typed)
}

// beginningWith stops once it has two. Unless it is thorough, it reads only the newest page.
func (c completer) beginningWith(prefix string, thorough bool) (found []string, _ error) {
	err := c.scan(prefix, func(ids []string) bool {
		for _, id := range ids {
			if strings.HasPrefix(id, prefix) {
				found = append(found, id)
			}
		}
		return thorough && len(found) < 2
	})
	return found, err
}
