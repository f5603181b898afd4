package tests

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

const examples = "../examples/events/"

// sendExample publishes a file as `nats pub` does, and returns its order if it has a valid one.
func sendExample(t *testing.T, s *rig.Stack, name string) events.Order {
	t.Helper()
	body, err := os.ReadFile(examples + name)
	must(t, err)
	var example struct {
		Type string         `json:"type"`
		Data jsontext.Value `json:"data"`
	}
	must(t, json.Unmarshal(body, &example))
	s.Publish(&nats.Msg{Subject: example.Type, Data: body})
	input, _ := events.Decode(example.Type, example.Data)
	request, _ := input.(events.OrderRequested)
	return request.Order
}

func TestExamplesEndAsTheirReadmeSays(t *testing.T) {
	t.Parallel()
	s := rig.Start(t, rig.Config{})
	sendExample(t, s, "stock.json")
	s.ExpectOnHand("tea-100g", 100)

	s.Completed(sendExample(t, s, "order-completed.json"))
	s.Cancelled(sendExample(t, s, "order-out-of-stock.json"), "out_of_stock", "reserve")
	s.Cancelled(sendExample(t, s, "order-declined.json"), "card_declined", "authorize")
	s.Cancelled(sendExample(t, s, "order-out-of-area.json"), "out_of_area", "book")
	s.Cancelled(sendExample(t, s, "order-capture-failed.json"), "card_declined", "capture")

	sendExample(t, s, "order-rejected.json")
	equal(t, "the field at fault", rig.Await[events.OrderRejected](s, "1007").Errors[0].Field, "items[0].unit_price")

	slow := sendExample(t, s, "order-slow.json")
	sendExample(t, s, "cancel.json")
	s.Cancelled(slow, "requested", "")
}

func TestExamplesForPublish(t *testing.T) {
	t.Parallel()
	s := rig.Start(t, rig.Config{})
	rondo(t, s, 0, "publish", "--wait", examples+"first-order.jsonl")
	equal(t, "the first order", s.Status("1000").Status, events.StatusCompleted)
	rondo(t, s, 0, "publish", "--wait", "StockReceived", examples+"stock.csv")
	equal(t, "tea", s.Stock("tea-100g").Available, 10-2+50)
	equal(t, "teapots", s.Stock("teapot").Available, 5)
}

func TestEveryExampleIsListed(t *testing.T) {
	readme, err := os.ReadFile(examples + "README.md")
	must(t, err)
	files, err := os.ReadDir(examples)
	must(t, err)
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".md" {
			contains(t, "the README", string(readme), "| `"+file.Name()+"` |")
		}
	}
}
