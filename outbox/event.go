package outbox

import (
	"fmt"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/google/uuid"

	"github.com/rondo-saga/rondo/internal/envelope"
)

// NewEvent wraps data in a CloudEvent for [Add], with a new id and the present
// time. The source is a URI reference that names the sender, such as "/shop". The
// key, unless empty, becomes the subject and the correlationid, as in [Tx.Publish].
func NewEvent(source, key string, data Event) (event.Event, error) {
	e, err := envelope.New(source, uuid.Must(uuid.NewV7()).String(), key, data)
	if err != nil {
		return event.Event{}, fmt.Errorf("outbox: %w", err)
	}
	if key != "" {
		e.SetExtension(envelope.CorrelationID, key)
	}
	return e, nil
}
