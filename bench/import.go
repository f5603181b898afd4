//go:build linux

package main

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rondo-saga/rondo/internal/load"
)

const rowImport = "Slowest order during an import, ms"

// duringImport times orders whose stock is there, while a shop imports one catalog of new SKUs after another.
func duringImport(ctx context.Context, l *lab, s subject) (figures []figure, _ error) {
	err := l.try(ctx, s, setup{}, func(ctx context.Context, t *trial) error {
		var imports []time.Duration
		var importing errgroup.Group
		until := time.Now().Add(l.Warmup + l.Window)
		importing.Go(func() error {
			for len(imports) == 0 || time.Now().Before(until) {
				began := time.Now()
				shop, err := load.NewShop(t.conn, load.NewCatalog(l.Imported, 0))
				if err != nil {
					return err
				}
				if err := shop.Stock(ctx, patience); err != nil {
					return err
				}
				imports = append(imports, time.Since(began))
			}
			return nil
		})
		times, err := t.timeOrders(ctx)
		if err = cmp.Or(err, importing.Wait()); err != nil {
			return err
		}
		figures = []figure{
			{rowImport, load.Percentile(times, 100)},
			{"· the median order, ms", load.Percentile(times, 50)},
			{"· the import, s", load.Percentile(imports, 50) / 1000},
			{"· SKUs imported", float64(l.Imported)},
		}
		return nil
	})
	return figures, err
}
