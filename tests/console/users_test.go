package console

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/rondo-saga/rondo/tests/internal/rig"
	"github.com/rondo-saga/rondo/tests/internal/visitor"
)

func (b tab) become(name, password string) {
	b.t.Helper()
	b.open(http.StatusOK, "/sign-in")
	b.signIn(name, password)
}

// backToTheDesk leaves the browser as the next job expects it.
func (b tab) backToTheDesk(s *rig.Stack) {
	b.t.Helper()
	b.become("desk", users(b.t, s, 0, "password", "desk"))
}

func manageUsers(t *testing.T, s *rig.Stack, b tab) {
	defer b.backToTheDesk(s)
	b.open(http.StatusForbidden, "/users")
	first := users(t, s, 0, "add", "boss", "--role", "admin")
	b.become("boss", first)
	b.open(http.StatusBadRequest, "/user?verb=remove_user&name=boss")

	b.follow(`#nav a[href="/users"]`)
	b.follow(`a[href*="add_user"]`)
	b.submit(http.StatusBadRequest, "[name=typed_name]", "desk", "[name=note]", "New in support")
	b.see(s, ".notice", "Another user has that name")
	b.lookAt(http.StatusBadRequest, "add-user")
	b.submit(http.StatusOK, "[name=typed_name]", "佐藤")
	colleague := visitor.New(t, b.site)
	colleague.SignIn("佐藤", evaluate[string](b, `document.querySelector("#made code").innerText`))
	wantStatus(t, "as a viewer", colleague.Get("/receive"), http.StatusForbidden)

	change := func(verb string) { b.follow(`a[href*="name=%E4%BD%90%E8%97%A4"][href*="` + verb + `"]`) }
	b.open(http.StatusOK, "/users")
	b.look("users")
	change("set_role")
	b.look("role")
	evaluate[string](b, `document.querySelector("[name=role]").value = "operator"`)
	b.submit(http.StatusOK, "[name=note]", "Trained")
	wantStatus(t, "as an operator", colleague.Get("/receive"), http.StatusOK)
	change("set_password")
	b.submit(http.StatusOK, "[name=note]", "Forgotten")
	wantStatus(t, "after a new password", colleague.Get("/"), http.StatusSeeOther)
	colleague.SignIn("佐藤", evaluate[string](b, `document.querySelector("#made code").innerText`))
	change("remove_user")
	b.look("remove-user")
	b.submit(http.StatusOK, "[name=note]", "Has left")
	wantStatus(t, "after removal", colleague.Get("/"), http.StatusSeeOther)

	// One's own password.
	const second = "a long enough password"
	elsewhere := visitor.New(t, b.site)
	elsewhere.SignIn("boss", first)
	b.follow(".me a")
	b.look("password")
	b.submit(http.StatusBadRequest, "[name=present]", "wrong", "[name=new]", second, "[name=again]", second)
	b.submit(http.StatusBadRequest, "[name=present]", first, "[name=new]", second, "[name=again]", "another")
	b.submit(http.StatusOK, "[name=present]", first, "[name=new]", second, "[name=again]", second)
	b.see(s, ".notice", "Your password is changed")
	wantStatus(t, "the other session", elsewhere.Get("/"), http.StatusSeeOther)
	elsewhere.SignIn("boss", second)

	b.open(http.StatusOK, "/audit?who=boss")
	b.see(s, "#audit", "Sign in", "Add user", "Trained", "Forgotten", "Has left")
	wantRows(t, s, rig.Console, "actions WHERE operator = 'boss' AND verb = 'set_password'", 2)
}

// The browser plays the trusted proxy too, and says whom each request is from.
func signInBehindAProxy(t *testing.T, s *rig.Stack, b tab) {
	send := func(headers network.Headers) {
		_, err := chromedp.Call(b.ctx, network.SetExtraHTTPHeaders, network.SetExtraHTTPHeadersParams{Headers: headers})
		b.must(err)
	}
	defer b.backToTheDesk(s)
	defer send(network.Headers{})
	password := users(t, s, 0, "add", "shared")
	b.follow(".me button")

	send(network.Headers{"X-Forwarded-For": "192.0.2.1"})
	for range 5 {
		b.submit(http.StatusUnauthorized, "[name=name]", "shared", "[name=password]", "wrong")
	}
	b.submit(http.StatusTooManyRequests, "[name=password]", password)
	b.see(s, ".notice", "Too many attempts")
	b.lookAt(http.StatusTooManyRequests, "locked-out")

	send(network.Headers{"X-Forwarded-For": "192.0.2.2"})
	b.submit(http.StatusOK, "[name=password]", password)
	b.open(http.StatusOK, "/audit?who=shared")
	b.see(s, "#audit", "Sign in", "192.0.2.2")
}

func signInThroughAProvider(t *testing.T, s *rig.Stack, b tab) {
	defer b.backToTheDesk(s)
	claim := func(status int64, claims string) {
		t.Helper()
		b.open(http.StatusOK, "/sign-in?next=/stock")
		b.follow("#provider")
		evaluate[string](b, fmt.Sprintf(`document.querySelector("[name=claims]").value = %q`, "{"+claims+"}"))
		b.load(status, chromedp.Click(chromedp.CSS("button")))
	}
	const hana, support = `"sub": "7", "email": "hana@example.com", `, `"realm": {"roles": ["staff", "support"]}`
	b.follow(".me button")
	b.look("sign-in")
	for _, flaw := range []string{`"forged": true`, `"aud": "another"`, `"iss": "another"`, `"nonce": "another"`, `"exp": 1`} {
		claim(http.StatusBadGateway, hana+support+", "+flaw)
	}
	b.open(http.StatusBadRequest, "/sign-in/callback?code=1&state=1")
	claim(http.StatusForbidden, `"sub": "8", "preferred_username": "desk", `+support)
	b.see(s, ".notice", "Another user has the name desk")
	wantRows(t, s, rig.Console, "users WHERE subject <> ''", 0)

	claim(http.StatusOK, hana+support)
	b.see(s, "h1", "Stock")
	b.see(s, ".me", "hana@example.com", "operator")
	users(t, s, 1, "password", "hana@example.com")
	claim(http.StatusForbidden, `"sub": "9", "email": "hana@example.com", `+support)
	claim(http.StatusOK, `"sub": "9", "email": "hana@example.com", "email_verified": false, "preferred_username": "ken", `+support)
	b.see(s, ".me", "ken")

	claim(http.StatusOK, hana+`"realm": {"roles": "staff"}`)
	b.open(http.StatusForbidden, "/receive")
	b.open(http.StatusOK, "/audit?who=hana@example.com")
	b.see(s, "#audit", "OpenID Connect, operator", "OpenID Connect, viewer")
	claim(http.StatusForbidden, hana+`"realm": {"roles": []}`)
	b.open(http.StatusOK, "/")
	b.see(s, "h1", "Sign in")
}
