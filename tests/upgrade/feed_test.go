package upgrade

import (
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/tests/internal/httpshop"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// A savedFeed is what a reader of the gateway's feed keeps.
type savedFeed struct {
	Key      string    `json:"key"`
	Cursor   string    `json:"cursor"`
	LastRead feedEvent `json:"last_read"`
}

type feedEvent struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	Data struct {
		OrderID string `json:"order_id,omitzero"`
	} `json:"data"`
}

type feedPage struct {
	Events []feedEvent `json:"events"`
	Next   string      `json:"next"`
}

// read returns all that follows a cursor, or the whole feed, and the next cursor.
func (f *savedFeed) read(t *testing.T, s *rig.Stack, after string) (all []feedEvent, next string) {
	caller := rig.Caller{URL: s.GatewayURL(0), Key: f.Key}
	for {
		answer, err := caller.Do(t.Context(), http.MethodGet, "/v1/events?after="+url.QueryEscape(after), nil)
		must(t, err)
		if answer.Status != http.StatusOK {
			t.Fatalf("the feed after %q answers %d %s", after, answer.Status, answer.Body)
		}
		page := httpshop.Read[feedPage](t, answer)
		if len(page.Events) == 0 {
			return all, page.Next
		}
		all, after = append(all, page.Events...), page.Next
	}
}

// stageFeed reads what the feed has so far, which must be something.
func stageFeed(t *testing.T, s *rig.Stack) *savedFeed {
	f := &savedFeed{Key: s.OnGateway("keys", "add", "fixture", "--role", "viewer", "--operator", rig.Operator)}
	var read []feedEvent
	s.Eventually("an event in the feed", func() bool {
		read, f.Cursor = f.read(t, s, "")
		return len(read) > 0
	})
	f.LastRead = read[len(read)-1]
	return f
}

// readOn follows the stored cursor, with the stored key, up to an order that has completed since the upgrade.
func (f *savedFeed) readOn(t *testing.T, s *rig.Stack, orderID string) {
	var rest []feedEvent
	s.Eventually("the feed to tell of "+orderID, func() bool {
		rest, _ = f.read(t, s, f.Cursor)
		return slices.ContainsFunc(rest, func(e feedEvent) bool {
			return e.Type == events.OrderCompleted{}.EventType() && e.Data.OrderID == orderID
		})
	})
	all, _ := f.read(t, s, "")
	from := slices.Index(all, f.LastRead) + 1
	if from == 0 || len(all) < from+len(rest) || !slices.Equal(all[from:from+len(rest)], rest) {
		t.Errorf("the cursor does not go on from %+v: it gives %+v of %+v", f.LastRead, rest, all)
	}
	seen := map[feedEvent]bool{}
	for _, e := range all {
		if seen[e] {
			t.Errorf("the feed has %+v twice", e)
		}
		seen[e] = true
	}
}
