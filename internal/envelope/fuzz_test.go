package envelope_test

import (
	"bytes"
	"maps"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/internal/envelope"
)

func FuzzStructured(f *testing.F) {
	for _, seed := range []string{
		whole,
		"\uFEFF" + whole,
		withField(`"subject":" 注文 ","time":"2030-01-31T09:00:00.5+09:00"`),
		withField(`"datacontenttype":"application/x+json","dataschema":"/s"`),
		withField(`"traceparent":"00-1-2-00","Odd-Name":"x","count":3,"tree":{"a":[null]}`),
		with(`"data":`+data, `"data_base64":"eyJhIjogMX0="`),
		with(`/pen`, `https://user@shop.example/a b?c#d`),
		with(data, `{"b":[1.0,1e2,"\ud83d"],"a":"\u0000"}`),
		whole[:40],
		`[]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) { checkParse(t, nil, body) })
}

func FuzzBinary(f *testing.F) {
	f.Add("a%201", "/pen", "ce-time", "2030-01-31T09:00:00Z", []byte(data))
	f.Add("100%", "urn:shop:%e8%8c%b6", "CE-Subject", "茶", []byte(" {}\n"))
	f.Add("a", "/pen", "traceparent", "00-1-2-00", []byte(`{"a":1,"a":2}`))
	f.Add("\xff", "", "ce-id", "", []byte(`"text"`))
	for _, name := range []string{"ce-note", "ce-subject", "ce-data", "ce-data_base64", "ce-dataschema", "ce-schemaurl", "ce-datacontentencoding"} {
		f.Add("a", "/pen", name, "\xff", []byte(data))
		f.Add("a", "/pen", name, "x", []byte(data))
	}
	f.Fuzz(func(t *testing.T, id, source, name, value string, body []byte) {
		header := binary(id)
		maps.Copy(header, nats.Header{"ce-source": {source}, name: {value}})
		checkParse(t, header, body)
	})
}

// checkParse checks that an accepted event can be written and read again, and is then a repeat of itself.
func checkParse(t *testing.T, header nats.Header, body []byte) {
	t.Helper()
	sent := bytes.Clone(body)
	first, err := envelope.Parse(subject, header, body)
	if !bytes.Equal(body, sent) {
		t.Fatal("Parse changed the message, which a dead letter must keep")
	}
	if err != nil {
		return
	}
	identity, err := envelope.MessageID(first)
	if err != nil {
		t.Fatalf("accepted, but it has no digest: %v", err)
	}
	written, err := envelope.Marshal(first)
	if err != nil {
		t.Fatalf("accepted, but cannot be written: %v", err)
	}
	if len(written) > envelope.MaxBytes {
		return // escapes and headers have made it longer
	}
	second, err := envelope.Parse(subject, nil, written)
	if err != nil {
		t.Fatalf("%q cannot be read again: %v", written, err)
	}
	if again, err := envelope.MessageID(second); err != nil || again != identity {
		t.Errorf("%q is another event: %v", written, err)
	}
	if second.Subject() != first.Subject() || !second.Time().Equal(first.Time()) || !maps.Equal(second.Extensions(), first.Extensions()) {
		t.Errorf("attributes changed from\n%v to\n%v", first.Context, second.Context)
	}
}
