-- +goose Up

-- For the gauge of refunds that wait at Stripe. An ordinary checkout changes none of these columns, and makes no entry.
CREATE INDEX payments_refund_pending ON payments (watch_since)
    WHERE refunds::text LIKE '%"status":"pending"%' OR reports::text LIKE '%"status":"returning"%';
