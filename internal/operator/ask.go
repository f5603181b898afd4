package operator

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/query"
)

// Unanswered reports whether a query's error means that the service gave no answer.
// [query.ErrNotFound] is an answer.
func Unanswered(err error) bool {
	return err != nil && !errors.Is(err, query.ErrNotFound)
}

// ask puts a query to a service. Its error is [query.ErrNotFound] if the service knows no such thing.
func ask[Reply, Request any](ctx context.Context, c *Client, subject string, request Request) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	return query.Ask[Reply](ctx, c.Conn, c.Namespace.Subject(subject), request)
}

// pages asks for a list, page by page, until the last page or an error. For each reply,
// unpack returns its items and whether more follow. cursor gives the place of an item in the list.
func pages[Reply, Item any](ctx context.Context, c *Client, subject string, unpack func(Reply) ([]Item, bool), cursor func(Item) string) iter.Seq2[[]Item, error] {
	return func(yield func([]Item, error) bool) {
		var request events.ListQuery
		for {
			reply, err := ask[Reply](ctx, c, subject, request)
			items, hasMore := unpack(reply)
			isLast := err != nil || !hasMore || len(items) == 0
			if !yield(items, err) || isLast {
				return
			}
			request.After = cursor(items[len(items)-1])
		}
	}
}

// matches reports whether a value passes one field of a filter. An empty field passes all.
func matches(filter, value string) bool {
	return filter == "" || filter == value
}

// completed returns the one of the open things whose id is, or else begins with, the prefix.
// Its error is [query.ErrNotFound] if there is none.
func completed[Thing any](prefix string, open []Thing, id func(Thing) string) (found Thing, _ error) {
	prefix, count := strings.TrimSuffix(prefix, prefixMark), 0
	for _, thing := range open {
		if id(thing) == prefix {
			return thing, nil
		}
		if prefix != "" && strings.HasPrefix(id(thing), prefix) {
			found, count = thing, count+1
		}
	}
	switch count {
	case 0:
		return found, query.ErrNotFound
	case 1:
		return found, nil
	}
	return found, fmt.Errorf("%d ids begin with %q: give more of it", count, prefix)
}

// once drops the things whose id an earlier one has, as when one was named both in whole and by a prefix.
func once[Thing any](things []Thing, id func(Thing) string) []Thing {
	seen := map[string]bool{}
	return slices.DeleteFunc(things, func(thing Thing) bool {
		repeat := seen[id(thing)]
		seen[id(thing)] = true
		return repeat
	})
}
