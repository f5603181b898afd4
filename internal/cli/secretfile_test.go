package cli

import (
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestASecretComesFromAFile(t *testing.T) {
	for _, c := range []struct{ command, flag, value string }{
		{"serve order", "database-url", "postgres://db/orders"},
		{"users list", "database-password", " pass word "},
		{"watch", "nats-url", "tls://shop:pw@broker"},
		{"serve console", "nats-password", "合言葉"},
		{"serve payment", "stripe-key", "sk_test_1"},
		{"serve delivery", "carrier-key", "key"},
		{"serve notification", "smtp-url", "smtps://rondo:pw@mail"},
	} {
		t.Run(c.flag, func(t *testing.T) {
			goodSettings(t)
			variable, file := "RONDO_"+strings.ToUpper(strings.ReplaceAll(c.flag, "-", "_")), filepath.Join(t.TempDir(), "secret")
			t.Setenv(variable, "")
			t.Setenv(variable+"_FILE", file)
			check := func(content string) {
				t.Helper()
				if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
				command, err := parse(strings.Fields(c.command), io.Discard, io.Discard)
				if err != nil {
					t.Fatalf("%q: %v", content, err)
				}
				for _, flag := range command.Flags() {
					if flag.Name == c.flag && flag.Target.String() != c.value {
						t.Errorf("%q gave %q", content, flag.Target)
					}
				}
			}
			for _, content := range []string{c.value, c.value + "\n", "\uFEFF" + c.value + "\r\n"} {
				check(content)
			}
			t.Setenv(variable, c.value)
			check("the variable wins")
		})
	}
}

func TestAnyPasswordReachesEveryServer(t *testing.T) {
	const password = `a,b@c:/?#% "`
	urls, _, err := brokerSettings{NATSURL: "tls://shop@a:4222, b", NATSPassword: password}.access()
	servers := strings.Split(urls, ",")
	if err != nil || len(servers) != 2 {
		t.Fatalf("got %q, %v", urls, err)
	}
	for _, server := range servers {
		u, err := url.Parse(server)
		if err != nil || u.User.String() != url.UserPassword("shop", password).String() {
			t.Errorf("got %q, %v", server, err)
		}
	}
}
