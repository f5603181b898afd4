package outbox

import (
	"context"
	"net/url"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgconn"
	"go.opentelemetry.io/otel/codes"

	"github.com/rondo-saga/rondo/internal/text"
)

// maxErrorBytes leaves room for a list of faults, but not for an echo of the whole message.
const maxErrorBytes = 4 << 10

type deadLetter struct {
	message Message
	cause   error
}

const deadLetteredName = "MessageDeadLettered"

// messageDeadLettered announces a dead letter.
type messageDeadLettered struct {
	eventType string

	ID      string `json:"dead_letter_id"`
	Subject string `json:"subject"`
	Error   string `json:"error"`
}

func (m messageDeadLettered) EventType() string { return m.eventType }

func (n *Node) announcement(id, subject string, cause error) messageDeadLettered {
	return messageDeadLettered{
		eventType: n.subject(n.cfg.Service, deadLetteredName),
		ID:        id,
		Subject:   text.Clip(subject, maxErrorBytes),
		Error:     text.Clip(cause.Error(), maxErrorBytes),
	}
}

func isAnnouncement(subject string) bool { return strings.HasSuffix(subject, "."+deadLetteredName) }

// storeDeadLetters stores and announces those that are new. One that is known
// comes from a message that was delivered again.
func (tx *Tx) storeDeadLetters(ctx context.Context) error {
	if len(tx.letters) == 0 {
		return nil
	}
	for _, letter := range tx.letters {
		m := tx.adopt(letter.message)
		if s, ok := tx.spans[m.Cause.Trace]; ok {
			s.SetStatus(codes.Error, "dead letter")
		}
		d := m.from
		// A key that no event can hold may be the very fault.
		key := text.Clip(m.Key, maxErrorBytes)
		announcement := tx.node.announcement(uuid.Must(uuid.NewV7()).String(), d.subject, letter.cause)
		// A header can hold any bytes, which URL encoding keeps and JSON would not.
		header := []byte(url.Values(d.header).Encode())
		tx.Queue(`
			INSERT INTO outbox_dead_letters (id, subject, header, body, error, stream_seq, stream_time)
			VALUES ($1, $2, $3, coalesce($4::bytea, ''), $5, $6, $7)
			ON CONFLICT DO NOTHING`,
			announcement.ID, announcement.Subject, header, d.body, announcement.Error, d.streamSeq, d.streamTime,
		).Exec(func(tag pgconn.CommandTag) error {
			if tag.RowsAffected() == 0 {
				return nil
			}
			tx.After(func(committed bool) {
				if committed {
					tx.node.metrics.deadLetters.Inc()
					// The cause may quote an address, so it stays out of the log.
					tx.node.Log(key, m.Cause).Warn("dead letter", "dead_letter_id", announcement.ID, "subject", announcement.Subject)
				}
			})
			if isAnnouncement(d.subject) {
				return nil // two services could otherwise answer each other for ever
			}
			return tx.Publish(key, m.Cause, announcement)
		})
	}
	return tx.Flush(ctx)
}
