package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
	"github.com/rondo-saga/rondo/internal/words"
)

type watchCommand struct {
	Order    string `arg:"" optional:"" help:"Show this order alone, from its first event."`
	Since    moment `env:"-" placeholder:"WHEN" help:"Begin in the past: a duration such as 10m, a time such as 2026-12-07T09:30, or all."`
	NoFollow bool   `env:"-" help:"Show the history and stop."`
	outputFlags
	clientSettings
}

func (watchCommand) Help() string {
	return `Examples:

  rondo watch
  rondo watch 1001
  rondo watch --since 10m
  rondo watch --json --no-follow | jq .type`
}

func (c *watchCommand) Run(ctx context.Context, term terminal) error {
	rondo, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer rondo.close()
	since := time.Time(c.Since)
	if since.IsZero() && (c.Order != "" || c.NoFollow) {
		since = fromStart
	}
	stream, err := rondo.follow(ctx, since)
	if err != nil {
		return err
	}
	defer stream.close()

	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	stream.onOutage = func(err error) {
		switch {
		case c.NoFollow:
			abandon()
		case err != nil:
			fmt.Fprintln(term.err, "Lost the broker; waiting for it.")
		default:
			fmt.Fprintln(term.err, "The broker is back.")
		}
	}
	if !c.NoFollow {
		fmt.Fprintln(term.err, "Watching; Ctrl-C stops.")
	}
	return c.show(ctx, stream, term.out)
}

func (c *watchCommand) show(ctx context.Context, stream *feed, out io.Writer) error {
	colours, story := paletteFor(out), story{orderID: c.Order, ids: map[string]bool{}}
	for !c.NoFollow || !stream.caughtUp() {
		m, err := stream.next(ctx)
		switch {
		case err != nil && c.NoFollow:
			return errors.New("the history is incomplete: the command was interrupted, or lost the broker")
		case err != nil:
			return nil //nolint:nilerr // Ctrl-C is how a watch ends
		case c.Order != "" && !story.includes(m):
		case c.JSON:
			err = m.writeJSON(out)
		case !m.repeat:
			_, err = fmt.Fprintln(out, m.line(colours, time.Now()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A story picks out one order's messages, with the dead letters that they cause.
type story struct {
	orderID string
	ids     map[string]bool
}

func (s story) includes(m message) bool {
	if _, dead := m.data.(events.MessageDeadLettered); dead {
		return s.ids[m.causedBy()]
	}
	if m.orderID() != s.orderID {
		return false
	}
	if m.id != "" {
		s.ids[m.id] = true
	}
	return true
}

// orderID returns the order that m is about, even if little else can be read.
func (m message) orderID() string {
	switch e := m.data.(type) {
	case events.StockReceived, events.StockCounted, events.StockChanged:
		return ""
	case events.Keyed:
		return e.Key()
	}
	var about events.OrderQuery
	if json.Unmarshal(m.rawData, &about, jsontext.AllowInvalidUTF8(true)) != nil {
		return ""
	}
	return about.OrderID
}

func (m message) line(colours palette, now time.Time) string {
	var text string
	key, colour := m.orderID(), red
	switch {
	case m.data != nil:
		colour, text = toneColours[words.ToneOf(m.data)], describe(m.data)
	case errors.Is(m.fault, events.ErrUnknownType):
		data := jsontext.Value(m.rawData).Clone()
		_ = data.Compact() // if that fails, it is shown as it came
		colour, text = plain, caption(m.subject, "unknown event: "+string(data))
	case m.envelope != nil:
		text = caption(m.subject, m.fault.Error())
	default:
		text = caption(m.subject, "unreadable: "+m.fault.Error())
	}
	if keyed, ok := m.data.(events.Keyed); ok {
		key = keyed.Key()
	}
	return fmt.Sprintf("%s  %-10s  %s", colours.paint(faint, clock(m.stored, now)), printable(key), colours.paint(colour, text))
}

// unreadable stands in the JSON output for a message that is no CloudEvent.
type unreadable struct {
	Subject  string `json:"nats_subject"`
	Sequence uint64 `json:"sequence"`
	Error    string `json:"error"`
	Body     []byte `json:"body_base64"`
}

func (m message) writeJSON(w io.Writer) error {
	if m.envelope == nil {
		return writeJSON(w, unreadable{m.subject, m.sequence, m.fault.Error(), m.body})
	}
	structured, err := envelope.Marshal(*m.envelope)
	if err != nil {
		return writeJSON(w, unreadable{m.subject, m.sequence, err.Error(), m.body})
	}
	return writeJSON(w, jsontext.Value(structured))
}
