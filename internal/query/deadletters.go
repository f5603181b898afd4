package query

import (
	"context"
	"errors"
	"fmt"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/outbox"
)

// A reply must fit in the broker's default of 1 MiB.
const (
	maxPageText  = 128 << 10 // JSON may take six bytes for each
	maxPartBytes = 512 << 10 // base64 takes four bytes for three
)

// deadLetters answers the queries that every service has.
type deadLetters struct{ node *outbox.Node }

func (d deadLetters) endpoints() []Endpoint {
	cfg := d.node.Config()
	prefix := cfg.Namespace + ".query." + cfg.Service
	return []Endpoint{Handle(prefix+".dead_letters", d.list), Handle(prefix+".dead_letter", d.read)}
}

func (d deadLetters) list(ctx context.Context, q events.ListQuery) (events.DeadLetters, error) {
	letters, err := d.node.DeadLetters(ctx, q.After, q.Limit+1)
	var page events.DeadLetters
	size := 0
	for i, letter := range letters {
		if size += len(letter.Subject) + len(letter.Error); i == q.Limit || size > maxPageText {
			page.HasMore = true
			break
		}
		page.DeadLetters = append(page.DeadLetters, describe(letter))
	}
	return page, err
}

// read counts offsets through the header and on into the body.
func (d deadLetters) read(ctx context.Context, q events.DeadLetterQuery) (events.DeadLetterPart, error) {
	letter, err := d.node.DeadLetter(ctx, q.DeadLetterID)
	if errors.Is(err, outbox.ErrNoDeadLetter) {
		err = fmt.Errorf("dead letter %q: %w", q.DeadLetterID, ErrNotFound)
	}
	part := events.DeadLetterPart{
		DeadLetter: describe(letter),
		Header:     partAt(letter.Header, q.Offset),
		Body:       partAt(letter.Body, q.Offset-len(letter.Header)),
	}
	if next := q.Offset + maxPartBytes; next < len(letter.Header)+len(letter.Body) {
		part.NextOffset = next
	}
	return part, err
}

// partAt returns as much of data as lies in the part that begins at offset, which may be negative.
func partAt(data []byte, offset int) []byte {
	within := func(i int) int { return min(max(i, 0), len(data)) }
	return data[within(offset):within(offset+maxPartBytes)]
}

func describe(l outbox.DeadLetter) events.DeadLetter {
	return events.DeadLetter{
		DeadLetterID: l.ID, Subject: l.Subject, Error: l.Error, Size: l.Size, CreatedAt: l.CreatedAt.UTC(),
		Decision: l.Decision, Operator: l.Operator, ClosedAt: l.ClosedAt.UTC(),
	}
}
