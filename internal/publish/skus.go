package publish

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/internal/publish/inputfile"
	"github.com/rondo-saga/rondo/internal/query"
)

const stockQueriesAtOnce = 8

// StockedSKUs returns each SKU that the records receive or count, once.
func StockedSKUs(records []inputfile.Record) (skus []string) {
	seen := map[string]bool{}
	for _, r := range records {
		if sku := r.Input.Key(); isStock(r.Input) && !seen[sku] {
			seen[sku] = true
			skus = append(skus, sku)
		}
	}
	return skus
}

// NewSKUs returns those that inventory does not know. A mistyped SKU or a stray row shows only in this way.
func NewSKUs(ctx context.Context, c *operator.Client, skus []string) ([]string, error) {
	versions, err := versionsOf(ctx, c, skus)
	if err != nil {
		return nil, err
	}
	return unknownAmong(skus, versions), nil
}

func unknownAmong(skus []string, versions map[string]int64) []string {
	return slices.DeleteFunc(slices.Clone(skus), func(sku string) bool { return versions[sku] != unknownSKU })
}

// unknownSKU stands for the version of a SKU that inventory does not know.
const unknownSKU = -1

// versionsOf asks inventory for the version of each SKU's stock.
func versionsOf(ctx context.Context, c *operator.Client, skus []string) (map[string]int64, error) {
	versions := make([]int64, len(skus))
	queries, ctx := errgroup.WithContext(ctx)
	queries.SetLimit(stockQueriesAtOnce)
	for i, sku := range skus {
		queries.Go(func() error {
			stock, err := c.Stock(ctx, sku)
			versions[i] = stock.Version
			if errors.Is(err, query.ErrNotFound) {
				versions[i], err = unknownSKU, nil
			}
			return err
		})
		if ctx.Err() != nil {
			break
		}
	}
	if err := queries.Wait(); err != nil {
		return nil, err
	}
	bySKU := make(map[string]int64, len(skus))
	for i, sku := range skus {
		bySKU[sku] = versions[i]
	}
	return bySKU, nil
}
