package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"
)

// ErrNoDeadLetter is the error for an id that the service has never given out.
var ErrNoDeadLetter = errors.New("no such dead letter")

// A DeadLetter is a message that could not take effect.
type DeadLetter struct {
	ID        string
	Subject   string
	Error     string // the latest cause
	Size      int    // of the body
	CreatedAt time.Time

	// Decision is "replayed" or "discarded". These three are zero while the letter is open.
	Decision string
	Operator string
	ClosedAt time.Time

	// The message as it came, with its NATS headers as a URL query string.
	Header, Body []byte
}

const (
	letterColumns    = `id, subject, error, length(body), created_at, decision, operator, closed_at`
	selectDeadLetter = `SELECT ` + letterColumns + `, header, body FROM outbox_dead_letters WHERE id = $1`
)

// DeadLetters returns at most limit open letters whose ids come after the given
// one, oldest first. It leaves out Header and Body.
func (n *Node) DeadLetters(ctx context.Context, after string, limit int) ([]DeadLetter, error) {
	rows, _ := n.cfg.DB.Query(ctx, `
		SELECT `+letterColumns+`, NULL::bytea, NULL::bytea FROM outbox_dead_letters
		WHERE closed_at IS NULL AND id > $1 ORDER BY id LIMIT $2`, after, limit)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (DeadLetter, error) { return scanDeadLetter(row) })
}

// DeadLetter returns one letter in full, open or closed, or [ErrNoDeadLetter].
func (n *Node) DeadLetter(ctx context.Context, id string) (DeadLetter, error) {
	return scanDeadLetter(n.cfg.DB.QueryRow(ctx, selectDeadLetter, id))
}

func scanDeadLetter(row pgx.Row) (DeadLetter, error) {
	var l DeadLetter
	err := row.Scan(&l.ID, &l.Subject, &l.Error, &l.Size, &l.CreatedAt,
		&l.Decision, &l.Operator, (*zeronull.Timestamptz)(&l.ClosedAt), &l.Header, &l.Body)
	if errors.Is(err, pgx.ErrNoRows) {
		return l, ErrNoDeadLetter
	}
	return l, err
}
