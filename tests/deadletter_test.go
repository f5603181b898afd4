package tests

import (
	"fmt"
	"os/user"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// letters runs `rondo dead-letters`, and checks its exit code and what it mentions.
func letters(t *testing.T, s *rig.Stack, code int, args []string, mentions ...string) string {
	t.Helper()
	result := s.Rondo("dead-letters", args...)
	if result.Code != code {
		t.Fatalf("dead-letters %q exited with %d, want %d\n%.2000s%s", args, result.Code, code, result.Out, result.Err)
	}
	for _, part := range mentions {
		contains(t, "the output", result.Out+result.Err, part)
	}
	return result.Out
}

// buried is deadLetter, and returns the letter's id.
func buried(t *testing.T, s *rig.Stack, m *nats.Msg, service, cause string) string {
	t.Helper()
	deadLetter(t, s, m, service, cause)
	stored := s.DeadLetters(m.Data)
	return stored[len(stored)-1].ID
}

func TestALowCountIsReplayedOnceTheOrderIsCancelled(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	sku := order.Items[0].SKU
	release := s.Hold(order.OrderID, sandbox.Book)
	s.Place(order)
	s.AwaitCall(order.OrderID, sandbox.Book)

	// With this header, the broker would drop a copy that was published again.
	count := s.Structured(s.Envelope(events.StockCounted{SKU: sku, OnHand: 1}))
	count.Header = nats.Header{nats.MsgIdHdr: {s.ID("count")}}
	id := buried(t, s, count, rig.Inventory, "reserved")

	letters(t, s, 3, []string{"replay", id}, id+"  failed: ", "reserved")
	equal(t, "letters for the count", len(s.DeadLetters(count.Data)), 1)
	equal(t, "on hand", s.Stock(sku).OnHand, rig.Stocked)
	letters(t, s, 0, []string{"--service", "inventory", "--subject", "StockCounted"}, id)

	s.Cancel(order.OrderID)
	s.Await(order.OrderID, "OrderCancelling")
	release()
	s.Cancelled(order, events.ReasonRequested, "")

	letters(t, s, 0, []string{"replay", id, "--operator", "night shift"}, id+"  replayed")
	counted := s.Stock(sku)
	equal(t, "on hand", counted.OnHand, 1)
	equal(t, "closing", rig.Await[events.DeadLetterClosed](s, id),
		events.DeadLetterClosed{Service: rig.Inventory, DeadLetterID: id, Decision: "replayed", Operator: "night shift"})
	letters(t, s, 0, []string{"show", id}, "replayed by night shift", sku, "Nats-Msg-Id: ")
	letters(t, s, 3, []string{"replay", id, "nothing"}, "already replayed by night shift", "nothing  refused: there is no such")

	s.Publish(&nats.Msg{Subject: count.Subject, Data: count.Data})
	s.Settle()
	equal(t, "stock after a repeat", s.Stock(sku), counted)
}

func TestABadRequestAboutADeadLetterIsOneDeadLetter(t *testing.T) {
	s := shared(t)
	for _, c := range []struct {
		request        events.Event
		service, cause string
	}{
		{events.ReplayRequested{Service: "payment", DeadLetterID: "7", Operator: "ops"}, rig.Payment, `no dead letter "7"`},
		{events.DiscardRequested{Service: "order", DeadLetterID: "7", Operator: "ops"}, rig.Order, `no dead letter "7"`},
		{events.ReplayRequested{Service: "nobody", DeadLetterID: "7", Operator: "ops"}, rig.Order, "nobody"},
		{events.DiscardRequested{Service: "delivery", DeadLetterID: "7"}, rig.Order, "operator is required"},
	} {
		deadLetter(t, s, s.Structured(s.Envelope(c.request)), c.service, c.cause)
	}
	garbage := &nats.Msg{Subject: events.ReplayRequested{}.EventType(), Data: []byte(s.ID("garbage"))}
	deadLetter(t, s, garbage, rig.Order, "not valid JSON")
}

// The named service and the order service each read a request. Were they to
// differ on what is valid, it would be answered twice or not at all.
func TestAnOddOperatorIsAnsweredByOneService(t *testing.T) {
	s := shared(t)
	send := func(operator, service, cause string) {
		request := s.Envelope(events.ReplayRequested{})
		request.Data = rig.RawJSON(`{"service":"payment","dead_letter_id":7,"operator":"?"}`)
		m := s.Structured(request)
		m.Data = []byte(strings.Replace(string(m.Data), `"?"`, operator, 1))
		deadLetter(t, s, m, service, cause)
	}
	longest := strings.Repeat("é", events.MaxIDLength)
	for _, valid := range []string{`7`, `-7`, `" "`, `"ops","note":"\ud83d"`, `"` + longest + `"`} {
		send(valid, rig.Payment, "no dead letter")
	}
	for _, invalid := range []string{`7.5`, `1e3`, `""`, `null`, `true`, `["a"]`, `"a\u0000"`, `"\ud83d"`, `"` + longest + `é"`} {
		send(invalid, rig.Order, "operator")
	}
}

func TestADeadLetterIsShownWholeAndHarmless(t *testing.T) {
	s := shared(t)
	subject := events.OrderRequested{}.EventType()
	huge := s.ID("huge")
	huge += strings.Repeat("\xff\x00.", 1<<20)[:1<<20-len(huge)]
	id := buried(t, s, &nats.Msg{Subject: subject, Data: []byte(huge)}, rig.Order, "256 KiB")
	var shown events.DeadLetterPart
	must(t, json.Unmarshal([]byte(letters(t, s, 0, []string{"show", id, "--json"})), &shown))
	if raw := letters(t, s, 0, []string{"show", id, "--raw"}); raw != huge || string(shown.Body) != huge {
		t.Errorf("--raw gave %d bytes and --json %d, which differ from the %d sent", len(raw), len(shown.Body), len(huge))
	}

	const steering = "\x1b[2J\u009b\u202e"
	name := s.ID("Odd")
	odd := &nats.Msg{Subject: "rondo.event.shop." + name + steering, Header: nats.Header{"Note": {steering}}, Data: []byte(name + steering)}
	id = buried(t, s, odd, rig.Order, "JSON")
	for _, args := range [][]string{{"show", id}, {"show", id, "--json"}, {"--subject", name}, {"--subject", name, "--json"}} {
		if out := letters(t, s, 0, args, id); strings.ContainsAny(out, "\x1b\u009b\u202e") {
			t.Errorf("%q wrote %q", args, out)
		}
	}
	letters(t, s, 3, []string{"show", "nothing"}, "there is no dead letter")
}

func TestManyDeadLettersAreDiscardedWhileAServiceIsDown(t *testing.T) {
	t.Parallel()
	s := rig.Start(t, rig.Config{})
	letters(t, s, 0, nil, "No open dead letters")
	const many = events.MaxListLimit + 5
	for i := range many {
		s.Publish(&nats.Msg{Subject: events.OrderRequested{}.EventType(), Data: fmt.Appendf(nil, "junk %d", i)})
	}
	kept := buried(t, s, s.Structured(s.Envelope(events.StockReceived{SKU: "tea"})), rig.Inventory, "quantity")
	equal(t, "letters listed", strings.Count(letters(t, s, 0, []string{"--json"}), "\n"), many+1)
	for _, args := range [][]string{{"discard"}, {"discard", "--all", kept}, {"discard", kept, "--error", "x"}, {"--service", "a.>"}} {
		letters(t, s, 2, args)
	}

	s.Stop(rig.Inventory, 0)
	const down = "the inventory service does not answer"
	letters(t, s, 1, nil, "incomplete", down, "shop.OrderRequested")
	letters(t, s, 1, []string{"replay", kept}, down)
	letters(t, s, 1, []string{"show", kept}, down)
	s.Restart(rig.Inventory, 0)

	out := letters(t, s, 0, []string{"discard", "--all", "--error", "not valid JSON", "--json"})
	equal(t, "letters discarded", strings.Count(out, `"result":"discarded"`), many)
	equal(t, "letters left", strings.Count(letters(t, s, 0, []string{"--json"}, kept), "\n"), 1)
	me, err := user.Current()
	must(t, err)
	letters(t, s, 0, []string{"show", s.DeadLetters([]byte("junk 0"))[0].ID}, "discarded by "+me.Username)
}
