-- +goose Up

-- A row stays for good: it is what keeps a mail from being sent again.
CREATE TABLE notices (
    order_id        text PRIMARY KEY,
    outcome_mail    text NOT NULL CHECK (outcome_mail IN ('', 'sending', 'sent', 'failed', 'skipped')),
    dispatch_mail   text NOT NULL CHECK (dispatch_mail IN ('', 'sending', 'sent', 'failed', 'skipped')),
    give_up_at      timestamptz,
    outcome         text NOT NULL CHECK (outcome IN ('', 'completed', 'cancelled')),
    reason          text NOT NULL,
    funds           text NOT NULL,
    dispatched      boolean NOT NULL,
    purchase        json,
    tracking_number text NOT NULL,
    erase_at        timestamptz,
    CONSTRAINT personal_data_expires CHECK (purchase IS NULL OR erase_at IS NOT NULL)
) WITH (fillfactor = 80);
