package contract

import (
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

const shopDir = root + "/examples/shop"

func TestShopNeedsOnlyANATSClient(t *testing.T) {
	shop, err := build.ImportDir(shopDir, 0)
	must(t, err)
	for _, path := range shop.Imports {
		if host, _, _ := strings.Cut(path, "/"); strings.Contains(host, ".") && !strings.HasPrefix(path, "github.com/nats-io/nats.go") {
			t.Errorf("the shop imports %s", path)
		}
	}
}

func shopping(t *testing.T, s *rig.Stack) {
	binary, sku := filepath.Join(t.TempDir(), "shop"), s.ID("tea")
	if output, err := exec.Command("go", "build", "-o", binary, shopDir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	start := func(args ...string) (expect func(code int, pattern string) string) {
		var output strings.Builder
		cmd := exec.CommandContext(t.Context(), binary, append([]string{"-sku", sku}, args...)...)
		cmd.Env = append(os.Environ(), "NATS_CA=", "NATS_URL=nats://shop:secret@"+s.NATS().ConnectedAddr())
		cmd.Stdout, cmd.Stderr = &output, &output
		must(t, cmd.Start())
		return func(code int, pattern string) string {
			t.Helper()
			if err := cmd.Wait(); cmd.ProcessState.ExitCode() != code || !regexp.MustCompile(pattern).MatchString(output.String()) {
				t.Fatalf("shop %q: %v, want status %d and %s\n%s", args, err, code, pattern, &output)
			}
			return output.String()
		}
	}
	listen := func(subject string) (next func() []byte) {
		sub, err := s.NATS().SubscribeSync(subject)
		must(t, err)
		must(t, s.NATS().Flush())
		return func() []byte {
			t.Helper()
			m, err := sub.NextMsg(rig.Patience)
			must(t, err)
			return m.Data
		}
	}
	nextReply, nextRequest := listen("_INBOX_shop.>"), listen(events.OrderRequested{}.EventType())

	// With the order service away, the request goes unanswered and is sent again.
	s.Stop(rig.Order, 0)
	expect := start("-stock", "10")
	first := nextRequest()
	if second := nextRequest(); string(second) != string(first) {
		t.Errorf("sent %s, and then %s", first, second)
	}
	nextReply()
	var request struct {
		Data events.Order `json:"data"`
	}
	must(t, json.Unmarshal(first, &request))
	id := request.Data.OrderID
	for range 2 {
		s.Publish(&nats.Msg{Subject: "rondo.event.notification.Unheard", Data: []byte(
			`{"id": "twice", "type": "rondo.event.notification.Unheard", "subject": "` + id + `", "data": {}}`)})
	}
	s.Restart(rig.Order, 0)
	if output := expect(0, `(?s)StockChanged.*OrderCompleted +\{"order_id":"`+id); strings.Count(output, "Unheard") != 1 {
		t.Errorf("an event that came twice is not shown once:\n%s", output)
	}
	s.ExpectOnHand(sku, 10)
	s.Completed(request.Data)

	start("-card", sandbox.MethodDeclined)(3, `OrderCancelled .*"card_declined"`)
	start("-sku", "")(3, `OrderRejected .*items\[0\]\.sku`)
	start("-stock", "-1")(3, `MessageDeadLettered .*quantity`)
	if stock := s.Stock(sku); stock.OnHand != 8 || stock.Reserved != 0 {
		t.Errorf("the stock is %+v", stock)
	}
	start("-card", sandbox.MethodSlow, "-timeout", "1s")(1, `no outcome after 1s|deadline exceeded`)
}
