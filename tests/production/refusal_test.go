package production

import (
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/internal/secrets"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func TestRefusals(t *testing.T) {
	t.Parallel()
	b := startBroker(t)
	for _, user := range secrets.Users {
		if user != "admin" {
			t.Run(user, func(t *testing.T) { testPermissions(t, b.connect(t, user).Conn(), user) })
		}
	}
	t.Run("no TLS", func(t *testing.T) { testPlainText(t, b) })
	t.Run("credentials", func(t *testing.T) { testCredentials(t, b) })
	t.Run("names in a request", func(t *testing.T) { testNamesInARequest(t, b) })
}

// rights says, for each subject that matters, whether user may publish to it.
func rights(user string) map[string]bool {
	is := func(users ...string) bool { return slices.Contains(users, user) }
	service := is(secrets.Services...)
	may := map[string]bool{
		"rondo.event.shop.OrderRequested":        is("shop", "operator", "console", "gateway"),
		"rondo.event.shop.CancellationRequested": is("shop", "operator", "console", "gateway"),
		"rondo.event.console.ReviewResolved":     is("operator", "console"),
		"rondo.event.payment.PaymentCaptured":    is("payment"),
		"rondo.event.order.OrderCompleted":       is("order"),
		"rondo.event.inventory.StockChanged":     is("inventory"),
		"rondo.event.delivery.DeliveryScheduled": is("delivery"),
		"rondo.event.notification.MailSent":      is("notification"),
		"rondo.event.gateway.PaymentHinted":      is("gateway"),
		"rondo.event.flows.RunCompleted":         is("flows"),
		"workers.hotels.book":                    is("flows"),
		"_INBOX_flows.reply":                     false,
		"rondo.query.order.get":                  is("shop", "operator", "watcher", "console", "gateway"),
		"rondo.query.order.dead_letters":         is("operator", "watcher", "console"),
		"_INBOX_operator.reply":                  service,
		"_INBOX_payment.reply":                   false,
		"$JS.API.INFO":                           service,
		"$JS.API.STREAM.CREATE.RONDO":            service,
		"$JS.API.STREAM.MSG.GET.RONDO":           service,
		"$JS.API.STREAM.INFO.RONDO":              !is("shop", "worker"),
		"$JS.API.STREAM.CREATE.OTHER":            false,
		"$JS.API.CONSUMER.CREATE.RONDO":          false,
		"$JS.API.CONSUMER.CREATE.RONDO.random":   is("operator", "watcher"),
	}
	for _, verb := range []string{"UPDATE", "PURGE", "DELETE", "MSG.DELETE", "SNAPSHOT", "RESTORE", "LEADER.STEPDOWN"} {
		may["$JS.API.STREAM."+verb+".RONDO"] = false
	}
	owners := map[string]string{"shop": "shop", "order-intake": "order", "inventory-ahead": "inventory"}
	for _, name := range secrets.Services {
		owners[name] = name
	}
	for name, owner := range owners {
		own, keeps := is(owner), name == "shop" && is("order")
		may["$JS.API.CONSUMER.INFO.RONDO."+name] = own || keeps || is("operator", "watcher")
		may["$JS.API.CONSUMER.MSG.NEXT.RONDO."+name] = own
		may["$JS.ACK.RONDO."+name+".1.1.1.1.0"] = own
		may["$JS.ACK._.account.RONDO."+name+".1.1.1.1.0"] = own
		may["$JS.ACK.RONDO."+user+".RONDO."+name+".1.1.1.1.0"] = false
		may["$JS.API.CONSUMER.CREATE.RONDO."+name] = own && service || keeps
		may["$JS.API.CONSUMER.CREATE.RONDO."+name+".rondo.event.x"] = own && service
		may["$JS.API.CONSUMER.DELETE.RONDO."+name] = own && service
		for _, verb := range []string{"DURABLE.CREATE", "PAUSE", "RESET"} {
			may["$JS.API.CONSUMER."+verb+".RONDO."+name] = false
		}
	}
	return may
}

func testPermissions(t *testing.T, conn *nats.Conn, user string) {
	check := func(what, subject string, want bool, err error) {
		t.Helper()
		must(t, errors.Join(err, conn.Flush())) // a refusal comes before the flush's answer
		last := conn.LastError()
		refused := errors.Is(last, nats.ErrPermissionViolation) && strings.Contains(last.Error(), what+` to "`+subject+`"`)
		if refused == want {
			t.Errorf("%s to %s: allowed is %t, want %t", what, subject, !refused, want)
		}
	}
	for subject, want := range rights(user) {
		check("Publish", subject, want, conn.Publish(subject, nil))
	}
	hears := map[string]bool{">": false, "_INBOX.>": false, "$JS.API.>": false, "rondo.query.>": false, "workers.hotels.book": user == "worker"}
	for _, other := range secrets.Users {
		hears["_INBOX_"+other+".>"] = other == user
	}
	for _, service := range secrets.Services {
		hears["rondo.query."+service+".get"] = service == user
	}
	for subject, want := range hears {
		_, err := conn.SubscribeSync(subject)
		check("Subscription", subject, want, err)
	}
}

func testPlainText(t *testing.T, b *broker) {
	password, err := secrets.Read(b.file("shop", "nats-password"))
	must(t, err)
	conn, err := net.Dial("tcp", b.addr)
	must(t, err)
	defer conn.Close()
	must(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	_, err = io.WriteString(conn, `CONNECT {"user": "shop", "pass": "`+password+`"}`+"\r\nPING\r\n")
	must(t, err)
	answer, err := io.ReadAll(conn)
	if errors.Is(err, os.ErrDeadlineExceeded) || strings.Contains(string(answer), "PONG") {
		t.Errorf("the broker kept a connection without TLS: %s, %v", answer, err)
	}
}

func testCredentials(t *testing.T, b *broker) {
	stranger := &broker{root: t.TempDir()}
	_, err := secrets.Generate(stranger.file("", ""), nil)
	must(t, err)
	for want, cases := range map[string][][]string{
		"refused the user or password": {
			{"--nats-password", "hunter2"},
			{"--nats-password-file", b.file("shop", "nats-password")},
			{"--nats-url", "tls://" + b.addr, "--nats-password-file="},
		},
		"has not proved its name": {{"--nats-ca", stranger.file("operator", "ca.pem")}, {"--nats-ca="}},
		"needs a user":            {{"--nats-url", "tls://" + b.addr}},
	} {
		for _, flags := range cases {
			got := rig.Rondo(t, slices.Concat([]string{"stock", "tea"}, b.flags("operator"), flags)...)
			if got.Code != 1 || !strings.Contains(got.Err, want) || strings.Contains(got.Err, "hunter2") {
				t.Errorf("%q: got %+v, want %q", flags, got, want)
			}
		}
	}
}

// testNamesInARequest checks that a request's body cannot name what its subject may not.
func testNamesInARequest(t *testing.T, b *broker) {
	admin := b.connect(t, "admin")
	stream, err := admin.CreateStream(t.Context(), jetstream.StreamConfig{Name: rig.StreamName, Subjects: []string{"rondo.event.>"}})
	must(t, err)
	for _, c := range []struct{ user, subject, body string }{
		{"watcher", "$JS.API.CONSUMER.CREATE.RONDO.random", `{"stream_name": "RONDO", "config": {"durable_name": "order"}}`},
		{"watcher", "$JS.API.CONSUMER.CREATE.RONDO.random", `{"stream_name": "RONDO", "config": {"name": "order"}}`},
		{"payment", "$JS.API.STREAM.CREATE.RONDO", `{"name": "OTHER"}`},
		{"payment", "$JS.API.STREAM.CREATE.RONDO", `{"name": "RONDO", "subjects": ["rondo.event.>"], "max_msgs": 1}`},
	} {
		_, err := b.connect(t, c.user).Conn().Request(c.subject, []byte(c.body), rig.Patience)
		must(t, err)
		if _, err := stream.Consumer(t.Context(), "order"); !errors.Is(err, jetstream.ErrConsumerNotFound) {
			t.Errorf("after %v, the consumer order: %v", c, err)
		}
		if _, err := admin.Stream(t.Context(), "OTHER"); !errors.Is(err, jetstream.ErrStreamNotFound) {
			t.Errorf("after %v, the stream OTHER: %v", c, err)
		}
		if info, err := stream.Info(t.Context()); err != nil || info.Config.MaxMsgs == 1 {
			t.Errorf("after %v, the stream is %+v: %v", c, info, err)
		}
	}
}
