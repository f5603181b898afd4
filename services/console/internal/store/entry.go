package store

import (
	"cmp"
	"context"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/operator"
	"github.com/rondo-saga/rondo/outbox"
)

// The verbs of the audit log, besides the decisions on problems and a cancellation. The database holds these values.
const (
	Refund    operator.Verb = "refund"
	Return    operator.Verb = "return"
	Withdraw  operator.Verb = "withdraw"
	Transfer  operator.Verb = "transfer"
	Reconcile operator.Verb = "reconcile"
	AddNote   operator.Verb = "note"
	SendMail  operator.Verb = "send_mail"
	Correct   operator.Verb = "correct"
	// Publish is for a command's input that has no verb of its own, such as an order. It is done once the stream has it.
	Publish operator.Verb = "publish"

	ReceiveStock operator.Verb = "receive_stock"
	CountStock   operator.Verb = "count_stock"

	SignIn      operator.Verb = "sign_in"
	AddUser     operator.Verb = "add_user"
	SetPassword operator.Verb = "set_password"
	SetRole     operator.Verb = "set_role"
	RemoveUser  operator.Verb = "remove_user"
)

// everyService is the target of a reconciliation.
const everyService = "all"

// An Entry is something that a person does to one target, for the audit log.
type Entry struct {
	operator.Decision
	// ID comes with the form, so that sending it twice acts once. If it is zero, the entry gets a new one.
	ID uuid.UUID
	// Source is empty if the console has checked who the operator is.
	Source string
	// Target is an order's or a run's id, a SKU or a user's name. OrderID or RunID is set if it is about one.
	Target, OrderID, RunID string
	// What adds to the verb, such as a refund's amount.
	What string
	// Input is sent to Rondo, and the entry waits for its answer. Without one, the thing is done already.
	Input events.Event
}

// Record commits the entry and its input together.
func (s *Store) Record(ctx context.Context, e Entry) error {
	return pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error { return e.record(ctx, tx, s.rondo.Namespace) })
}

func (e Entry) record(ctx context.Context, tx pgx.Tx, system operator.Namespace) error {
	if e.Input == nil {
		_, err := e.log(ctx, tx, "", "")
		return err
	}
	input, err := wrap(system, cmp.Or(e.OrderID, e.RunID), e.Input)
	if err != nil {
		return err
	}
	if isNew, err := e.log(ctx, tx, input.Source(), input.ID()); err != nil || !isNew {
		return err
	}
	return outbox.Add(ctx, tx, input)
}

// log writes the entry, unless it is there already. The source and the id are those of its input, if it has one.
func (e Entry) log(ctx context.Context, tx pgx.Tx, source, eventID string) (isNew bool, _ error) {
	e.ID = cmp.Or(e.ID, uuid.New())
	waiting, result := 0, "done"
	if e.Input != nil {
		waiting, result = 1, "waiting"
	}
	tag, err := tx.Exec(ctx, `INSERT INTO actions VALUES ($1, now(), $2, $3, $4, '', $5, 1, $6) ON CONFLICT DO NOTHING`,
		e.ID, e.Verb, e.Operator, e.Note, e.Source, waiting)
	if err != nil || tag.RowsAffected() == 0 {
		return false, err
	}
	_, err = tx.Exec(ctx, `INSERT INTO action_items VALUES ($1, $2, $3, $4, $5, '', $6, $7, $8)`,
		e.ID, e.Target, e.OrderID, eventID, result, e.What, awaitedKey(e.Input, source, eventID), e.RunID)
	return true, err
}

func sourceIn(system operator.Namespace) string {
	return "/" + string(system) + "/" + catalog.Console.Name
}

// wrap makes an input the console's event. The key is the order or run that it is about.
func wrap(system operator.Namespace, key string, input events.Event) (event.Event, error) {
	if keyed, ok := input.(events.Keyed); ok {
		key = keyed.Key()
	}
	e, err := outbox.NewEvent(sourceIn(system), key, input)
	if err == nil {
		e.SetType(system.Subject(e.Type()))
	}
	return e, err
}

// send puts an input into the outbox.
func send(ctx context.Context, tx pgx.Tx, system operator.Namespace, key string, input events.Event) (eventID string, _ error) {
	e, err := wrap(system, key, input)
	if err != nil {
		return "", err
	}
	return e.ID(), outbox.Add(ctx, tx, e)
}
