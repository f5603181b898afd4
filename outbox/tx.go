package outbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/internal/telemetry/redact"
	"github.com/rondo-saga/rondo/outbox/internal/database"
	"github.com/rondo-saga/rondo/outbox/internal/inbox"
	"github.com/rondo-saga/rondo/outbox/internal/relay"
)

// A Tx is the transaction of one batch. Statements are queued and sent
// together, so that a batch of any size takes the same few round trips.
type Tx struct {
	node    *Node
	conn    *pgxpool.Conn
	queued  *pgx.Batch
	events  []relay.Row
	letters []Message // with their faults
	after   []func(committed bool)
	hurried bool
	failure error // of the first Flush that failed

	replaying bool
	tries     *tries // set while a Watermill handler runs

	divisible bool // it has several messages, so it may be given up as too heavy
	weight    int
	ran       []string // its statements
	uses      []usedRows
	ahead     []*entry // the waiting messages that it must not overtake on those rows

	began   time.Time
	spans   map[string]span // by traceparent
	inDoubt bool            // the commit was sent, and may have happened although it failed
}

// begin starts the transaction of some messages. A lockWait of 0 is as long as a statement may take.
func (n *Node) begin(ctx context.Context, messages int, lockWait time.Duration) (*Tx, error) {
	conn, err := n.cfg.DB.Acquire(ctx)
	if err != nil {
		return nil, outageError{err}
	}
	tx := &Tx{node: n, conn: conn, queued: &pgx.Batch{}, began: time.Now(), divisible: messages > 1}
	statementTime := database.Timeout
	if tx.divisible {
		statementTime = database.SlowBatch
	}
	tx.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	tx.Queue(database.ConfigureTxWithin, lockWait.Milliseconds(), statementTime.Milliseconds())
	return tx, nil
}

// Queue adds a statement, which runs at the next [Tx.Flush] or with the commit.
// To read its result, set a callback on the returned query.
func (tx *Tx) Queue(sql string, arguments ...any) *pgx.QueuedQuery {
	return tx.queued.Queue(sql, arguments...)
}

// Flush runs the queued statements in one round trip. After an error the
// transaction cannot commit, whatever Apply returns.
func (tx *Tx) Flush(ctx context.Context) error {
	if tx.tries != nil {
		return tx.flushInTry(ctx)
	}
	return tx.flush(ctx)
}

func (tx *Tx) flush(ctx context.Context) error {
	if tx.failure != nil || tx.queued.Len() == 0 {
		return tx.failure
	}
	batch := tx.queued
	tx.queued = &pgx.Batch{}
	for _, query := range batch.QueuedQueries {
		tx.ran = append(tx.ran, query.SQL)
	}
	tx.weighRows(batch)
	err := tx.conn.SendBatch(ctx, batch).Close()
	if tx.failure != nil { // a callback has made it too heavy
		return tx.failure
	}
	if err != nil && !database.IsMessageFault(err, ctx.Err() == nil && !tx.conn.Conn().IsClosed()) {
		err = outageError{err}
	}
	tx.failure = err
	return err
}

// outage returns the outage that the transaction has met, if any. A handler's own error may hide it.
func (tx *Tx) outage(ctx context.Context) error {
	switch {
	case isOutage(tx.failure):
		return tx.failure
	case ctx.Err() != nil:
		return outageError{ctx.Err()}
	}
	return nil
}

// Publish adds an event to the outbox. The key, unless empty, becomes its
// subject and its correlationid. An event whose type the stream does not hold is refused.
func (tx *Tx) Publish(key string, cause Cause, data Event) error {
	return tx.publish(key, key, cause, data)
}

func (tx *Tx) publish(key, correlationID string, cause Cause, data Event) error {
	if err := tx.node.stream.CheckSubject(data.EventType()); err != nil {
		return err
	}
	id := uuid.Must(uuid.NewV7())
	e, err := envelope.New(tx.node.stream.Source(), id.String(), key, data)
	if err != nil {
		return err
	}
	for _, extension := range [...]struct{ name, value string }{
		{envelope.CorrelationID, correlationID}, {envelope.CausationID, cause.ID}, {envelope.TraceParent, cause.Trace},
	} {
		if extension.value != "" {
			e.SetExtension(extension.name, extension.value)
		}
	}
	body, err := envelope.Marshal(e)
	if err != nil {
		return fmt.Errorf("encode %s: %w", e.Type(), err)
	}
	if len(body) > envelope.MaxBytes {
		return fmt.Errorf("%s would have %d bytes; the limit is %d", e.Type(), len(body), envelope.MaxBytes)
	}
	tx.events = append(tx.events, relay.Row{ID: id, Subject: e.Type(), MsgID: e.ID(), Body: body})
	if s, ok := tx.spans[cause.Trace]; ok {
		s.AddEvent(e.Type())
	}
	tx.weigh(len(body))
	return tx.failure
}

// Reject makes a dead letter of a message that the service's rules refuse, while
// the rest of the batch commits. The message must have changed nothing.
func (tx *Tx) Reject(m Message, cause error) {
	if m.from == nil {
		tx.node.Log(m.Key, m.Cause).Error("the service refused its own input", "input", m.Data.EventType(), "error", redact.Error(cause))
		return
	}
	inbox.Forget(tx, m.from.inbox.Keys())
	m.fault = cause
	tx.letters = append(tx.letters, m)
}

// After runs f when the transaction has ended. If the reply to the commit was
// lost, committed is false although the changes may stand. f must not block.
func (tx *Tx) After(f func(committed bool)) { tx.after = append(tx.after, f) }

func (tx *Tx) commit(ctx context.Context) error {
	if err := tx.storeDeadLetters(ctx); err != nil {
		return err
	}
	// A callback runs after its round trip, too late to stop a COMMIT that is part of it.
	if slices.ContainsFunc(tx.queued.QueuedQueries, func(q *pgx.QueuedQuery) bool { return q.Fn != nil }) {
		if err := tx.Flush(ctx); err != nil {
			return err
		}
	}
	if tx.failure != nil {
		return tx.failure
	}
	if len(tx.events) > 0 {
		relay.QueueInsert(tx, tx.events)
	}
	tx.Queue(`COMMIT`)
	err := tx.Flush(ctx)
	tx.inDoubt = isOutage(err) && !database.IsRollback(err)
	return err
}

func (tx *Tx) end(ctx context.Context, committed bool) {
	if committed {
		tx.node.relay.Offer(tx.events)
	} else {
		_, _ = tx.conn.Exec(ctx, `ROLLBACK`) // if this fails, Release closes the connection
	}
	tx.conn.Release()
	if committed || tx.inDoubt {
		tx.endSpans(committed)
	}
	for _, f := range tx.after {
		f(committed)
	}
}
