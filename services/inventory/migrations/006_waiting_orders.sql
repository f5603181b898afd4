-- +goose Up

-- An order that waits for the rest of an import is decided by its timer. An older replica would
-- fire that timer and decide nothing. Refusing this leaves the timer to a newer replica.
-- +goose StatementBegin
CREATE FUNCTION keep_timer() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM reservations WHERE order_id = OLD.key AND state = '' AND lines IS NOT NULL) THEN
        RAISE check_violation USING MESSAGE = 'the order''s timer is left to a newer replica';
    END IF;
    RETURN NULL;
END
$$;
-- +goose StatementEnd

CREATE CONSTRAINT TRIGGER keep_timer AFTER DELETE ON saga_states INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION keep_timer();
