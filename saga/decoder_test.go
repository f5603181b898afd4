package saga_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/rondo-saga/rondo/saga"
)

type weighed struct {
	Grams int `json:"grams"`
}

func (weighed) EventType() string { return "toy.event.scale.Weighed" }

func (w *weighed) Validate() error {
	if w.Grams <= 0 {
		return errors.New("grams must be positive")
	}
	return nil
}

func TestDecoder(t *testing.T) {
	decode := saga.Decoder(weighed{Grams: 99}, saga.Resolution{})
	scale := weighed{}.EventType()
	for _, c := range []struct {
		name, eventType, subject, data string
		want                           saga.Event
		fault                          string
	}{
		{"unknown fields are ignored", scale, "箱 1", `{"grams":5,"tare":1}`, weighed{5}, ""},
		{"no Validate", "saga.Resolution", "a", `{"decision":"retry"}`, saga.Resolution{Decision: saga.Retry}, ""},
		{"the listed value is no default", scale, "a", `{}`, nil, "grams must be positive"},
		{"wrong kind of value", scale, "a", `{"grams":"5"}`, nil, "/grams"},
		{"no subject", scale, "", `{"grams":5}`, nil, `needs a "subject"`},
		{"not listed", "toy.event.scale.Broke", "a", `{}`, nil, "unknown event type"},
	} {
		t.Run(c.name, func(t *testing.T) {
			key, got, err := decode(event.Event{
				Context: &event.EventContextV1{Type: c.eventType, Subject: &c.subject}, DataEncoded: []byte(c.data),
			})
			switch {
			case got != c.want:
				t.Errorf("got %#v, %v; want %#v", got, err, c.want)
			case c.fault == "" && (err != nil || key != c.subject):
				t.Errorf("got the key %q, %v; want %q", key, err, c.subject)
			case c.fault != "" && (err == nil || !strings.Contains(err.Error(), c.fault)):
				t.Errorf("got %v; want an error with %q", err, c.fault)
			}
		})
	}
}

func TestDecoderRefusesABadList(t *testing.T) {
	for want, list := range map[string][]saga.Event{"not a pointer": {&weighed{}}, "both have the type": {weighed{}, weighed{}}} {
		if got := panicOf(func() { saga.Decoder(list...) }); !strings.Contains(got, want) {
			t.Errorf("got the panic %q; want one with %q", got, want)
		}
	}
}
