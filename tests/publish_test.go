package tests

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// published is how one run of `rondo publish` ended.
type published struct {
	t      *testing.T
	status int
	output string
}

func publish(t *testing.T, s *rig.Stack, input string, args ...string) published {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, rig.Binary(t), append([]string{"publish", "--nats-url", s.NATS().ConnectedUrl()}, args...)...)
	cmd.Env, cmd.Stdin = []string{"GORACE=halt_on_error=1 atexit_sleep_ms=0"}, strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return published{t, cmd.ProcessState.ExitCode(), string(output)}
}

func (p published) ends(status int, parts ...string) {
	p.t.Helper()
	if p.status != status {
		p.t.Errorf("the exit status is %d, want %d, after:\n%s", p.status, status, p.output)
	}
	for _, part := range parts {
		contains(p.t, "the output", p.output, part)
	}
}

func jsonLines[Value any](t *testing.T, values ...Value) string {
	t.Helper()
	var text strings.Builder
	for _, value := range values {
		must(t, json.MarshalWrite(&text, value))
		text.WriteString("\n")
	}
	return text.String()
}

// forgetfulStream makes the broker forget ids sooner than its two minutes.
func forgetfulStream(t *testing.T, s *rig.Stack) jetstream.Stream {
	t.Helper()
	js, err := jetstream.New(s.NATS())
	must(t, err)
	stream, err := js.Stream(t.Context(), "RONDO")
	must(t, err)
	config := stream.CachedInfo().Config
	config.Duplicates = 100 * time.Millisecond
	stream, err = js.UpdateStream(t.Context(), config)
	must(t, err)
	return stream
}

// awaitForgotten waits until the broker has forgotten every id so far.
func awaitForgotten(t *testing.T, s *rig.Stack) {
	t.Helper()
	js, err := jetstream.New(s.NATS())
	must(t, err)
	probe := s.Structured(s.Envelope(events.StockReceived{SKU: s.ID("probe"), Quantity: 1}))
	stored := 0
	s.Eventually("the broker to forget an id", func() bool {
		ack, err := js.PublishMsg(t.Context(), probe, jetstream.WithMsgID(string(probe.Data)))
		must(t, err)
		if !ack.Duplicate {
			stored++
		}
		return stored == 2
	})
}

func TestPublishCountsAFileOnce(t *testing.T) {
	s := shared(t)
	tea, cup := s.ID("tea"), s.ID("cup")
	begun := fmt.Sprintf("sku,quantity\n%s,5\n", tea)
	whole := begun + fmt.Sprintf("%s,5\n%s,2\n", tea, cup)
	file := filepath.Join(t.TempDir(), "stock.csv")
	must(t, os.WriteFile(file, []byte(whole), 0o600))

	publish(t, s, begun, "StockReceived").ends(0, "1 record: 1 sent.")
	publish(t, s, "", "stockreceived", file, "--wait").ends(0,
		"line 2: StockReceived "+tea+": skipped", "line 3: StockReceived "+tea+": 10 on hand", "2 sent, 1 skipped", "--batch")
	resaved := jsonLines(t, events.StockReceived{SKU: cup, Quantity: 2}, events.StockReceived{SKU: tea, Quantity: 5})
	publish(t, s, resaved, "StockReceived").ends(0, "0 sent, 2 skipped")
	s.Settle()
	equal(t, "on hand", s.Stock(tea).OnHand, 10)

	publish(t, s, whole, "StockReceived", "--batch", "second", "--wait").ends(0, "3 sent")
	publish(t, s, whole, "StockReceived", "--batch", "second", "--wait").ends(0, "0 sent, 3 skipped")
	equal(t, "on hand", s.Stock(tea).OnHand, 20)
}

func TestPublishSendsManyWindows(t *testing.T) {
	s := shared(t)
	sku := s.ID("sku")
	rows := func(n int) string { return "sku,quantity\n" + strings.Repeat(sku+",1\n", n) }
	publish(t, s, rows(300), "StockReceived").ends(0, "300 sent")
	publish(t, s, rows(700), "StockReceived", "--wait").ends(0, "400 sent, 300 skipped; 700 succeeded")
	equal(t, "on hand", s.Stock(sku).OnHand, 700)
}

func TestPublishSendsNothingFromABadFile(t *testing.T) {
	s := shared(t)
	sku := s.ID("sku")
	publish(t, s, fmt.Sprintf("sku;quantity\n%s;5\n%[1]s;1.234\n;3\n", sku), "StockReceived").ends(1,
		`line 3: quantity "1.234" is ambiguous`, "line 4: sku is required", "nothing was sent")
	publish(t, s, "{}", "StockRecieved").ends(2, "StockReceived, StockCounted")
	s.Settle()
	never(t, s, sku, "StockChanged")
}

func TestPublishWaitsForStockBeforeAnOrder(t *testing.T) {
	t.Parallel()
	s := rig.Start(t, rig.Config{})
	order := s.NewOrder()
	order.Items[0].SKU = s.ID("new")
	input := jsonLines(t,
		s.Envelope(events.StockReceived{SKU: order.Items[0].SKU, Quantity: 3}), s.Envelope(events.OrderRequested{Order: order}))

	s.Stop(rig.Inventory, 0)
	publish(t, s, input, "--wait", "--timeout", "300ms").ends(4,
		"line 1: StockReceived "+order.Items[0].SKU+": still open", "1 sent, 1 to go")
	s.Restart(rig.Inventory, 0)
	s.Settle()
	never(t, s, order.OrderID, "OrderCreated")

	publish(t, s, input, "-", "--wait").ends(0, "line 2: OrderRequested "+order.OrderID+": completed, 3700 JPY", "1 sent, 1 skipped")
	s.Await(order.OrderID, "InventoryCommitted")
	equal(t, "on hand", s.Stock(order.Items[0].SKU).OnHand, 1)
}

func TestPublishShowsEachOutcomeOfAnOrder(t *testing.T) {
	s := shared(t)
	good, declined := events.OrderRequested{Order: s.NewOrder()}, events.OrderRequested{Order: s.NewOrder()}
	declined.Payment.Method = "pm_card_visa_chargeDeclined"
	outcomes := []string{"completed, 3700 JPY", "cancelled: card_declined", "1 succeeded; 1 failed"}
	publish(t, s, jsonLines(t, good, declined), "OrderRequested", "--wait").ends(3, outcomes...)
	publish(t, s, jsonLines(t, good, declined), "OrderRequested", "--wait").ends(3, append(outcomes, "0 sent, 2 skipped")...)
	publish(t, s, jsonLines(t, s.Envelope(good)), "--wait").ends(0, "on record already; completed")

	good.Items[0].Quantity++
	for range 2 {
		publish(t, s, jsonLines(t, good), "OrderRequested", "--wait").ends(3, "rejected: order_id_in_use")
		publish(t, s, jsonLines(t, events.CancellationRequested{OrderID: good.OrderID}), "CancellationRequested", "--wait").
			ends(3, "refused: already_completed")
	}
	publish(t, s, jsonLines(t, events.CancellationRequested{OrderID: declined.OrderID}), "CancellationRequested", "--wait").
		ends(0, "cancelled already")
}

func TestPublishSendsADeadLetterAgainAtOnce(t *testing.T) {
	s := shared(t)
	order := s.NewOrder()
	sku := order.Items[0].SKU
	release := s.Hold(order.OrderID, sandbox.Book)
	s.Place(order)
	s.AwaitCall(order.OrderID, sandbox.Book)
	count := fmt.Sprintf("sku,on_hand\n%s,1\n", sku)
	for range 2 {
		publish(t, s, count, "StockCounted", "--wait").ends(3, "dead letter", "reserved", "1 sent")
	}

	publish(t, s, jsonLines(t, events.CancellationRequested{OrderID: order.OrderID}), "CancellationRequested").ends(0, "1 sent")
	s.Await(order.OrderID, "InventoryReleased")
	release()
	publish(t, s, count, "StockCounted", "--wait").ends(0, "1 on hand", "1 sent")
	publish(t, s, count, "StockCounted", "--wait").ends(0, "1 skipped")
	equal(t, "on hand", s.Stock(sku).OnHand, 1)
}

func TestPublishRefusesAKnownIDWithOtherData(t *testing.T) {
	s := shared(t)
	sku := s.ID("sku")
	first := jsonLines(t, s.Envelope(events.StockReceived{SKU: sku, Quantity: 5}))
	publish(t, s, first+first, "--wait").ends(0, "1 sent, 1 skipped")
	publish(t, s, strings.Replace(first, `"quantity":5`, `"quantity":6`, 1), "--wait").ends(3, "dead letter", "other data")
	publish(t, s, first, "--wait").ends(0, "1 skipped", "give it a new id")
	equal(t, "on hand", s.Stock(sku).OnHand, 5)
}

func TestPublishKnowsARepeatThatTheBrokerHasForgotten(t *testing.T) {
	t.Parallel()
	s := rig.Start(t, rig.Config{})
	stream := forgetfulStream(t, s)
	sku := s.ID("sku")
	count, delivery := fmt.Sprintf("sku,on_hand\n%s,7\n", sku), fmt.Sprintf("sku,quantity\n%s,2\n", sku)
	order := jsonLines(t, events.OrderRequested{Order: s.NewOrder()})
	publish(t, s, count, "StockCounted", "--wait").ends(0)
	publish(t, s, delivery, "StockReceived", "--wait").ends(0)
	publish(t, s, order, "OrderRequested", "--wait").ends(0)
	awaitForgotten(t, s)

	publish(t, s, delivery, "StockReceived").ends(0, "skipped: sent before")
	publish(t, s, count, "StockCounted").ends(3, "not set: 9 are on hand now, not 7", "--batch")

	s.Settle()
	for _, service := range []string{rig.Order, rig.Inventory} {
		s.Exec(service, `DELETE FROM outbox_events`) // as pruning would, so that no answer is published again
	}
	must(t, stream.Purge(t.Context()))
	publish(t, s, delivery, "StockReceived").ends(0, "dropped its oldest messages")
	publish(t, s, delivery, "StockReceived", "--wait").ends(0, "without an answer")
	publish(t, s, order, "OrderRequested", "--wait").ends(0, "skipped", "completed")
	equal(t, "on hand", s.Stock(sku).OnHand, 9)
}

func TestPublishDoesNotTakeALateAnswerForARepeat(t *testing.T) {
	t.Parallel()
	s := rig.Start(t, rig.Config{})
	sku := s.ID("sku")
	s.Receive(1, sku)
	s.Settle()

	// The stream has room for the input, but not for its answer.
	stream := s.Stream()
	full := stream.Config
	full.Discard, full.MaxMsgs = jetstream.DiscardNew, int64(stream.State.Msgs)+1
	_, err := s.JetStream().UpdateStream(t.Context(), full)
	must(t, err)
	delivery := fmt.Sprintf("sku,quantity\n%s,2\n", sku)
	publish(t, s, delivery, "StockReceived", "--wait", "--timeout=7s").ends(4, "1 sent")

	_, err = s.JetStream().UpdateStream(t.Context(), stream.Config)
	must(t, err)
	publish(t, s, delivery, "StockReceived", "--wait").ends(0, "sent before")
	equal(t, "on hand", s.Stock(sku).OnHand, 3)
}

func TestPublishReadsAnExportAndNamesNewSKUs(t *testing.T) {
	s := shared(t)
	known, added := s.ID("known"), s.ID("added")
	s.Receive(1, known)
	export := fmt.Sprintf("Art\xedculo;Location;Existencias\n%s;A;40\n%[1]s;B;3\n%s;A;2\n;A;9\n", known, added)
	flags := []string{"StockCounted", "--sku-column", "artículo", "--amount-column", "Existencias", "--encoding", "latin1"}

	publish(t, s, export, append(flags, "--dry-run")...).ends(0, "1 new SKU: "+added+"\n", "line 5: skipped")
	publish(t, s, export, append(flags, "--wait")...).ends(0, "43 on hand", "2 sent", "1 new SKU: "+added+"\n")
	s.ExpectOnHand(known, 43)
	publish(t, s, export, "StockCounted", "--encoding", "klingon").ends(2, "shift_jis")
	publish(t, s, `{"sku":"a","on_hand":1,"expectedVersion":1}`, "StockCounted", "--dry-run").ends(0, "did you mean expected_version?")
}
