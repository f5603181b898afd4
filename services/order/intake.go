package order

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/internal/instance"
	"github.com/rondo-saga/rondo/outbox"
)

const shopInputs = "rondo.event.shop.>"

// underWayFor is how long an open order counts against the window. After that it
// is waiting for something other than its turn, and must not keep others out.
const underWayFor = 5 * time.Second

// intake holds back all of a shop's inputs alike, so that a cancellation cannot
// overtake its order. An open order has a timer, which tells its age.
func intake(db *pgxpool.Pool, deadline time.Duration, window int) outbox.Intake {
	return outbox.Intake{
		Subjects: []string{shopInputs},
		Room: func(ctx context.Context) (int, error) {
			underWay, err := instance.CountTimers(ctx, db, deadline-underWayFor, deadline)
			return window - underWay, err
		},
	}
}
