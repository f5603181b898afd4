package gateway

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/tests/internal/httpshop"
	"github.com/rondo-saga/rondo/tests/internal/rig"
	"github.com/rondo-saga/rondo/tests/internal/visitor"
)

func document(t *testing.T) *openapi3.T {
	t.Helper()
	doc, err := openapi3.NewLoader().LoadFromFile("../../api/openapi.json")
	must(t, err)
	return doc
}

func TestTheDocumentIsValidOpenAPI(t *testing.T) {
	doc := document(t)
	must(t, doc.Validate(t.Context()))
	if !strings.HasPrefix(doc.OpenAPI, "3.1.") {
		t.Errorf("it is of version %s", doc.OpenAPI)
	}
}

func testKeys(s *rig.Stack, shop httpshop.Shop) {
	t := shop.T
	order := s.NewOrder()
	place(shop, http.StatusCreated, order)

	name := s.ID("倉庫 'osaka'")
	key := s.OnGateway("keys", "add", name)
	for replica := range 2 {
		withKey(at(s, shop, replica), key).Order(order.OrderID)
	}
	if dump := rig.Output(t, "pg_dump", "--table=keys", s.DatabaseURL(rig.Gateway)); strings.Contains(dump, key) || !strings.Contains(dump, name) {
		t.Errorf("the table should have the key's name, and not the key:\n%s", dump)
	}
	for _, args := range [][]string{{"add", name}, {"add", "a\nb"}, {"add", "x", "--role", "admin"}, {"revoke", "nobody"}} {
		if result := rig.Rondo(t, append(append([]string{"keys"}, args...), "--database-url", s.DatabaseURL(rig.Gateway))...); result.Code == 0 || result.Out != "" {
			t.Errorf("keys %q: %+v", args, result)
		}
	}

	s.OnGateway("keys", "revoke", name)
	if list := s.OnGateway("keys", "list"); !regexp.MustCompile(name+` +shop +added .*, revoked`).MatchString(list) || strings.Contains(list, key) {
		t.Errorf("the list is:\n%s", list)
	}
	// An order that exists and one that does not look the same.
	for i, bad := range []string{key, key, "", "rondo_WRONG"} {
		stranger := withKey(at(s, shop, i%2), bad)
		known, unknown := stranger.Call(401, http.MethodGet, on(order, ""), ""), stranger.Call(401, http.MethodGet, "/v1/orders/none", "")
		if !bytes.Equal(known.Body, unknown.Body) || known.Header.Get("WWW-Authenticate") != "Bearer" {
			t.Errorf("got %+v and %+v", known, unknown)
		}
	}
}

// testRoles tries every operation of the document with every role, and with none. The bodies cannot be read, so nothing happens.
func testRoles(s *rig.Stack, shop httpshop.Shop) {
	t := shop.T
	keys := map[string]string{"shop": shop.Key, "warehouse": s.Gateway("warehouse").Key, "viewer": s.Gateway("viewer").Key}
	for path, item := range document(t).Paths.Map() {
		path = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "none")
		for method, operation := range item.Operations() {
			if len(*operation.Security) == 0 {
				continue
			}
			withKey(shop, "").Call(http.StatusUnauthorized, method, path, "")
			_, roles, _ := strings.Cut(operation.Description, "For the roles ")
			for role, key := range keys {
				caller := withKey(shop, key)
				switch {
				case !strings.Contains(roles, role):
					caller.Call(http.StatusForbidden, method, path, "")
				case method == http.MethodPost:
					caller.Call(http.StatusBadRequest, method, path, "[")
				case path == "/v1/events":
					caller.Call(http.StatusOK, method, path, "")
				default:
					caller.Call(http.StatusNotFound, method, path, "")
				}
			}
		}
	}

	order, warehouse := s.NewOrder(), withKey(shop, keys["warehouse"])
	warehouse.Send(http.StatusForbidden, "OrderRequested", s.ID("event"), bodyOf(t, order))
	warehouse.Send(http.StatusAccepted, "StockReceived", s.ID("event"), fmt.Sprintf(`{"sku": %q, "quantity": 1}`, s.ID("sku")))
	place(shop, http.StatusCreated, order)
	got := warehouse.Post(http.StatusCreated, on(order, "/shipments"), `{"shipment_id": "s-1", "status": "shipped"}`)
	if got.Fulfilment != events.FulfilmentShipped || got.Total != 0 || got.Refunds != nil {
		t.Errorf("a warehouse is shown %+v, want the goods and no money", got)
	}
}

func testAudit(s *rig.Stack, shop httpshop.Shop) {
	t := shop.T
	byRoute, byEvent := s.ID("front"), s.ID("erp")
	withKey(shop, s.OnGateway("keys", "add", byRoute)).Post(http.StatusOK, httpshop.OrderPath(s.ID("order"), "/cancel"), "")
	withKey(shop, s.OnGateway("keys", "add", byEvent)).Call(http.StatusAccepted, http.MethodPost, "/v1/events", fmt.Sprintf(
		`{"specversion": "1.0", "id": "1", "source": "/erp", "authid": "somebody else", "type": %q, "data": {"order_id": %q}}`,
		events.CancellationRequested{}.EventType(), s.ID("order")))

	password := rig.Rondo(t, "users", "add", "auditor", "--database-url", s.DatabaseURL(rig.Console)).Out
	auditor := visitor.New(t, "http://"+s.HTTPAddr(rig.Console, 0))
	auditor.SignIn("auditor", strings.TrimSpace(password))
	auditor.Await("/audit", byRoute)
	auditor.Await("/audit", byEvent)

	who := s.ID("keeper")
	change := func(note string, args ...string) string {
		return s.OnGateway(append(args, "--operator", who, "--note", note)...)
	}
	receiver := httptest.NewServer(http.NotFoundHandler())
	defer receiver.Close()
	name := s.ID("till")
	key := change("a new till", "keys", "add", name)
	change("the till is sold", "keys", "revoke", name)
	secret := change("for the books", "webhooks", "add", receiver.URL+"/private-path", "--events", "StockShort")
	hook := regexp.MustCompile(`(\d+) +` + regexp.QuoteMeta(receiver.URL)).FindStringSubmatch(s.OnGateway("webhooks", "list"))[1]
	change("the books were down", "webhooks", "resend", hook)
	change("no more books", "webhooks", "remove", hook)
	auditor.Await("/audit?who="+url.QueryEscape(who), name, "Add key", "a new till", "Revoke key", "the till is sold",
		"Add webhook", "for the books", "Resend webhook", "the books were down", "Remove webhook", "no more books")
	dump := rig.Output(t, "pg_dump", "--data-only", s.DatabaseURL(rig.Console))
	for _, private := range []string{key, secret, "private-path"} {
		if strings.Contains(dump, private) {
			t.Errorf("the console's database holds %q", private)
		}
	}
}

// dial sends the start of a request by hand.
func dial(t *testing.T, s *rig.Stack, text string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", s.HTTPAddr(rig.Gateway, 0))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	_, err = io.WriteString(conn, text)
	must(t, err)
	return conn
}

func statusOn(t *testing.T, conn net.Conn) int {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func postHead(key, framing string) string {
	return "POST /v1/orders HTTP/1.1\r\nHost: gateway\r\nAuthorization: Bearer " + key + "\r\n" + framing + "\r\n\r\n"
}

func testSizes(s *rig.Stack, shop httpshop.Shop) {
	t := shop.T
	order := s.NewOrder()
	body := bodyOf(t, order)
	padded := body + strings.Repeat(" ", events.MaxMessageBytes-len(body))
	shop.Call(http.StatusRequestEntityTooLarge, http.MethodPost, "/v1/orders", padded+" ")
	shop.Call(http.StatusCreated, http.MethodPost, "/v1/orders", padded)
	// The data fits, but not with its envelope.
	shop.Call(http.StatusRequestEntityTooLarge, http.MethodPost, on(order, "/cancel"), `{"note":"`+strings.Repeat("a", events.MaxMessageBytes-100)+`"}`)

	// These are answered although their bodies never end.
	for text, want := range map[string]int{
		postHead(shop.Key, "Content-Length: 1000000000"):                                                     http.StatusRequestEntityTooLarge,
		postHead(shop.Key, "Transfer-Encoding: chunked") + "100000\r\n" + padded + strings.Repeat(" ", 5000): http.StatusRequestEntityTooLarge,
		postHead("wrong", "Content-Length: 100"):                                                             http.StatusUnauthorized,
	} {
		if got := statusOn(t, dial(t, s, text)); got != want {
			t.Errorf("%.120q got %d, want %d", text, got, want)
		}
	}
}

func testSlowCallers(s *rig.Stack, shop httpshop.Shop) {
	t := shop.T
	var trickling net.Conn
	for range 50 {
		dial(t, s, "POST /v1/ord")
		dial(t, s, "POST /v1/stripe HTTP/1.1\r\nHost: gateway\r\nContent-Length: 100000\r\n\r\n{")
		trickling = dial(t, s, postHead(shop.Key, "Content-Length: 100000")+"{")
	}
	for range 4 { // these never read
		dial(t, s, strings.Repeat("GET /v1/events?limit=1000 HTTP/1.1\r\nHost: gateway\r\nAuthorization: Bearer "+shop.Key+"\r\n\r\n", 100))
	}
	place(shop, http.StatusCreated, s.NewOrder())
	if got := statusOn(t, trickling); got != http.StatusRequestTimeout {
		t.Errorf("a body that never ends got %d", got)
	}
}
