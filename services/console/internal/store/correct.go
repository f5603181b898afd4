package store

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/outbox"
)

// MayCorrect reports whether the subject is an input about an order or stock that the broker lets the console send.
func MayCorrect(subject string) bool {
	isAboutRun := strings.HasPrefix(catalog.NameOf(subject), "Run")
	return !isAboutRun && slices.ContainsFunc(catalog.Console.Rights, func(r catalog.Right) bool { return slices.Contains(r.Subjects, subject) })
}

// WholeLetter is [Store.Letter] with all of a long message.
func (s *Store) WholeLetter(ctx context.Context, id string) (operator.WholeLetter, error) {
	service, _, err := s.Letter(ctx, id)
	if err != nil {
		return operator.WholeLetter{}, err
	}
	return s.rondo.ReadLetter(ctx, []string{service}, id)
}

// Correct asks for a dead letter to be discarded, and holds the entry's input until that very request has closed it.
// The letter's service closes it once, so of a replay and any number of corrections, one takes effect.
func (s *Store) Correct(ctx context.Context, letter operator.WholeLetter, e Entry) (entryID uuid.UUID, _ error) {
	e.What = catalog.NameOf(letter.Subject)
	switch input := e.Input.(type) {
	case events.StockReceived:
		e.Target = input.SKU
	case events.StockCounted:
		e.Target = input.SKU
	case events.Keyed:
		e.Target, e.OrderID = input.Key(), input.Key()
	}
	discard := Entry{ID: uuid.NewSHA1(e.ID, nil), Decision: e.Decision, Target: letter.DeadLetterID}
	discard.Verb = operator.Discard
	discard.Input = discard.Decision.Input(operator.Target{ID: letter.DeadLetterID, Service: letter.Service})

	request, err := wrap(s.rondo.Namespace, "", discard.Input)
	if err != nil {
		return uuid.Nil, err
	}
	request.SetExtension(envelope.Corrected, "true")
	correction, err := wrap(s.rondo.Namespace, "", e.Input)
	if err != nil {
		return uuid.Nil, err
	}
	held, err := envelope.Marshal(correction)
	if err == nil { // once the letter is discarded, it is too late to find that this cannot be sent
		_, err = envelope.ParseAnyType(nil, held)
	}
	if err != nil {
		return uuid.Nil, err
	}
	return e.ID, pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error {
		if isNew, err := e.log(ctx, tx, correction.Source(), correction.ID()); err != nil || !isNew {
			return err
		}
		if _, err := discard.log(ctx, tx, request.Source(), request.ID()); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `INSERT INTO corrections VALUES ($1, $2, $3)`, e.ID, request.ID(), held); err != nil {
			return err
		}
		return outbox.Add(ctx, tx, request)
	})
}

// An answeredCorrection is a held one whose request to discard has been answered.
type answeredCorrection struct {
	ActionID uuid.UUID
	Refused  bool
	Detail   string
}

func (s *Store) releaseCorrections(ctx context.Context) error {
	rows, _ := s.db.Query(ctx, `
		SELECT action_id, bool_and(refused), max(detail) FROM corrections JOIN answers ON event_id = discard_id GROUP BY 1 ORDER BY min(at)`)
	answered, err := pgx.CollectRows(rows, pgx.RowToStructByPos[answeredCorrection])
	for _, c := range answered {
		err = errors.Join(err, pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error { return c.release(ctx, tx) }))
	}
	return err
}

// release sends the correction, or else gives it the refusal as its own answer.
func (c answeredCorrection) release(ctx context.Context, tx pgx.Tx) error {
	var held []byte
	err := tx.QueryRow(ctx, `DELETE FROM corrections WHERE action_id = $1 RETURNING event`, c.ActionID).Scan(&held)
	if errors.Is(err, pgx.ErrNoRows) { // another replica has it
		return nil
	}
	if err != nil {
		return err
	}
	correction, err := envelope.ParseAnyType(nil, held)
	if err != nil {
		return err
	}
	if c.Refused {
		_, err = tx.Exec(ctx, `INSERT INTO answers VALUES ($1, now(), true, $2)`, correction.ID(), c.Detail)
		return err
	}
	return outbox.Add(ctx, tx, correction)
}
