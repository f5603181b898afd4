// Package envelope carries CloudEvents in NATS messages. It writes structured
// JSON, and reads structured and binary mode.
package envelope

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/cloudevents/sdk-go/v2/types"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The extension attributes that tie events together.
const (
	CorrelationID = "correlationid"
	CausationID   = "causationid"
	TraceParent   = "traceparent"
)

// A Note is what a service needs to recall its own event after a restore, and others
// have no use for. Data that has a method Note gets it as the extension [NoteName].
type Note string

// NoteName is the extension attribute that holds a [Note].
const NoteName = "rondonote"

// Corrected is the extension attribute, with the value "true", of a request to discard a dead
// letter whose correction is sent once that has been done.
const Corrected = "rondocorrected"

// MaxBytes is the size of the largest message that is read.
const MaxBytes = 256 << 10

// New wraps data in an event of the present time. The subject may be empty.
func New(source, id, subject string, data interface{ EventType() string }) (event.Event, error) {
	encoded, err := json.Marshal(data, json.Deterministic(true))
	if err != nil {
		return event.Event{}, fmt.Errorf("encode %s: %w", data.EventType(), err)
	}
	sourceURL, err := url.Parse(source)
	if err != nil {
		return event.Event{}, fmt.Errorf("source: %w", err)
	}
	// The SDK's setters trim spaces, which would change an id that has some.
	attributes := &event.EventContextV1{
		ID:              id,
		Source:          types.URIRef{URL: *sourceURL},
		Type:            data.EventType(),
		Time:            &types.Timestamp{Time: time.Now().UTC()},
		DataContentType: event.StringOfApplicationJSON(),
	}
	if subject != "" {
		attributes.Subject = &subject
	}
	if noted, ok := data.(interface{ Note() Note }); ok {
		attributes.Extensions = map[string]any{NoteName: string(noted.Note())}
	}
	return event.Event{Context: attributes, DataEncoded: encoded}, nil
}

// Marshal returns e in structured mode.
func Marshal(e event.Event) ([]byte, error) {
	if strings.HasSuffix(e.DataMediaType(), "+json") {
		e = e.Clone()
		e.SetDataContentType(event.ApplicationJSON) // or the SDK would write the data as a string
	}
	return e.MarshalJSON()
}

// Extension returns the text of an extension attribute, or "".
func Extension(e event.Event, name string) string {
	value, _ := e.Extensions()[name].(string)
	return value
}

// namesChecked skips the search for a name that is used twice, which costs
// memory for each name. [Parse] makes it once.
var namesChecked = jsontext.AllowDuplicateNames(true)

// Digest identifies what an event says. Spacing, escapes and the order of
// fields make no difference, so an event that was encoded again is still a repeat.
// Numbers count as written, because a reader may refuse 12.00 and accept 12.
func Digest(e event.Event) ([sha256.Size]byte, error) {
	data := jsontext.Value(bytes.Clone(e.Data()))
	normalize := data.Canonicalize
	if !data.IsValid(namesChecked) {
		normalize = data.Compact // keeps broken text, which has no canonical form, apart from its repair
	}
	if err := normalize(namesChecked, jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false)); err != nil {
		return [sha256.Size]byte{}, fmt.Errorf("data is not JSON: %w", err)
	}
	return sha256.Sum256(append(data, e.Type()...)), nil
}

// MessageID returns the Nats-Msg-Id for an event whose id is unique only within
// its source. The broker drops duplicates across the whole stream and in
// silence, so the data counts too: a known id with other data must get through
// to be refused.
func MessageID(e event.Event) (string, error) {
	digest, err := Digest(e)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(fmt.Appendf(digest[:], "%s\x00%s", e.Source(), e.ID()))
	return hex.EncodeToString(sum[:16]), nil
}
