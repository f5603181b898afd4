package envelope_test

import (
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/internal/envelope"
)

const (
	subject = "toy.Said"
	data    = `{"text":"𠮷"}`
	whole   = `{"specversion":"1.0","id":"a 1","source":"/pen","type":"toy.Said","data":` + data + `}`
)

func with(old, replacement string) string { return strings.Replace(whole, old, replacement, 1) }

func withField(field string) string { return with(`{`, `{`+field+`,`) }

func binary(id string) nats.Header {
	return nats.Header{"ce-specversion": {"1.0"}, "ce-id": {id}, "ce-source": {"/pen"}, "ce-type": {subject}}
}

func parse(t *testing.T, header nats.Header, body string) event.Event {
	t.Helper()
	e, err := envelope.Parse(subject, header, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestEveryFormReadsTheSame(t *testing.T) {
	for name, c := range map[string]struct {
		header nats.Header
		body   string
	}{
		"structured":         {nil, whole},
		"byte order mark":    {nil, "\uFEFF" + whole},
		"+json":              {nats.Header{"Content-Type": {"application/cloudevents+json"}}, withField(`"datacontenttype":"application/vnd.toy+json; charset=utf-8"`)},
		"unknown fields":     {nil, withField(`"Odd-Name":"x","count":3,"nested":{},"subject":null`)},
		"base64":             {nil, with(`"data":`+data, `"data_base64":"eyJ0ZXh0Ijoi8KCutyJ9"`)},
		"at the size limit":  {nil, whole + strings.Repeat(" ", envelope.MaxBytes-len(whole))},
		"binary":             {binary("a 1"), data},
		"binary, encoded":    {binary("a%201"), data},
		"binary, with mark":  {binary("a 1"), "\uFEFF" + data},
		"binary, other case": {nats.Header{"Ce-Specversion": {"1.0"}, "CE-ID": {"a 1"}, "Ce-Source": {"%2Fpen"}, "ce-Type": {subject}, "Content-Type": {"application/vnd.toy+json"}}, data},
	} {
		t.Run(name, func(t *testing.T) {
			if e := parse(t, c.header, c.body); e.ID() != "a 1" || e.Source() != "/pen" || e.Type() != subject || string(e.Data()) != data {
				t.Errorf("got %v", e)
			}
		})
	}
}

func TestHeadersAreDecodedOnlyIfTheyWereEncoded(t *testing.T) {
	for sent, want := range map[string]string{"%E6%B3%A8": "注", "注": "注", "100%": "100%", "a+b": "a+b", "50%ff": "50%ff", "%2541": "%41"} {
		if got := parse(t, binary(sent), data).ID(); got != want {
			t.Errorf("%q reads as %q, want %q", sent, got, want)
		}
	}
}

func TestTheEventsOwnTraceOutranksTheTransports(t *testing.T) {
	both := binary("1")
	both["Traceparent"], both["ce-traceparent"] = []string{"transport"}, []string{"own"}
	transport := nats.Header{"Traceparent": {"transport"}}
	for i, c := range []struct {
		header     nats.Header
		body, want string
	}{{both, data, "own"}, {transport, withField(`"traceparent":"own"`), "own"}, {transport, whole, "transport"}} {
		if got := envelope.Extension(parse(t, c.header, c.body), envelope.TraceParent); got != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for _, c := range []struct {
		header     nats.Header
		body, want string // a want that ends in ": " goes on in a library's words
	}{
		{nil, strings.Repeat(" ", envelope.MaxBytes+1), "the message has 262145 bytes; the limit is 262144 (256 KiB)"},
		{nil, ``, "the message is not valid JSON: "},
		{nil, whole[:40], "the message is not valid JSON: "},
		{nil, withField(`"id":"twice"`), "the message is not valid JSON: "},
		{nil, `[]`, "not a CloudEvent: the message must be a JSON object"},
		{nil, data, `not a CloudEvent: there is no "specversion", nor a ce-specversion header`},
		{nil, with(`"1.0"`, `"0.3"`), `specversion "0.3" is not supported; use 1.0`},
		{nil, with(`"1.0"`, `1.0`), "specversion must be a JSON string"},
		{nil, with(`"a 1"`, `7`), "id must be a JSON string"},
		{nil, with(`"a 1"`, `null`), "id is missing"},
		{nil, with(`"a 1"`, `" "`), "not a valid CloudEvent: "},
		{nil, with(`a 1`, `\u0000`), "id must be UTF-8 text without NUL"},
		{nil, with(`a 1`, `\ud842`), "id must be UTF-8 text without NUL"},
		{nil, with(`/pen`, "\xff"), "source must be UTF-8 text without NUL"},
		{nil, with(`a 1`, strings.Repeat("注", 257)), "id is longer than 256 characters"},
		{nil, with(`"source":"/pen",`, ``), "source is missing"},
		{nil, with(`/pen`, `:`), "source is not a URI reference: "},
		{nil, with(`Said`, `Sang`), `type "toy.Sang" differs from the subject "toy.Said"`},
		{nil, withField(`"time":"noon"`), `time "noon" is not an RFC 3339 time`},
		{nil, withField(`"data_base64":"!"`), "data_base64 must be a base64 string"},
		{nil, with(data, `"{}"`), "data must be a JSON object"},
		{nil, with(`,"data":`+data, ``), "data must be a JSON object"},
		{nil, with(`"data":`+data, `"data_base64":"ew=="`), "data is not valid JSON: "},
		{binary(""), data, "id is missing"},
		{binary("\xff"), data, "id must be UTF-8 text without NUL"},
		{binary("1"), ``, "data must be a JSON object"},
		{binary("1"), `{"text":`, "data is not valid JSON: "},
	} {
		_, err := envelope.Parse(subject, c.header, []byte(c.body))
		if err == nil || err.Error() != c.want && (!strings.HasSuffix(c.want, ": ") || !strings.HasPrefix(err.Error(), c.want)) {
			t.Errorf("%.100q\n got %v\nwant %s", c.body, err, c.want)
		}
	}
}

func TestBrokenTextInDataIsLeftForTheService(t *testing.T) {
	for _, broken := range []string{`{"text":"\ud842 花"}`, "{\"text\":\"\xff\"}"} {
		for _, e := range []event.Event{parse(t, nil, with(data, broken)), parse(t, binary("1"), broken)} {
			if _, err := envelope.Digest(e); err != nil || string(e.Data()) != broken {
				t.Errorf("%q reads as %q, %v", broken, e.Data(), err)
			}
		}
	}
}

func TestMessageIDFollowsMeaning(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{with(data, `{"a":1,"b":"é"}`), with(data, `{ "b": "\u00e9", "a": 1 }`), true},
		{whole, withField(`"time":"2026-01-02T03:04:05Z"`), true},
		{whole, with("a 1", "a 2"), false},
		{whole, with("/pen", "/quill"), false},
		{with(data, `{"n":9007199254740992}`), with(data, `{"n":9007199254740993}`), false},
		{with(data, `{"n":12.00}`), with(data, `{"n":12}`), false},
		{with("𠮷", `\ud842`), with("𠮷", `\ufffd`), false},
	} {
		a, errA := envelope.MessageID(parse(t, nil, c.a))
		b, errB := envelope.MessageID(parse(t, nil, c.b))
		if errA != nil || errB != nil || (a == b) != c.same {
			t.Errorf("%s\n%s\nsame: %t, want %t (%v, %v)", c.a, c.b, a == b, c.same, errA, errB)
		}
	}
}

type said struct {
	Text string `json:"text"`
}

func (said) EventType() string { return subject }

func TestWhatIsWrittenReadsBack(t *testing.T) {
	const key = " \"注文\"\n<7> "
	e, err := envelope.New("/pen", "1", key, said{"𠮷"})
	if err != nil {
		t.Fatal(err)
	}
	e.SetExtension(envelope.CorrelationID, key)
	body, err := envelope.Marshal(e)
	if err != nil {
		t.Fatal(err)
	}
	got := parse(t, nil, string(body))
	if got.Subject() != key || envelope.Extension(got, envelope.CorrelationID) != key || !got.Time().Equal(e.Time()) || string(got.Data()) != data {
		t.Errorf("got %s", body)
	}
}
