// Package visitor uses the console as a browser without JavaScript would.
package visitor

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
)

const patience = time.Minute

// A Visitor has cookies of its own, and follows no redirect.
type Visitor struct {
	// Site is the console's URL, and Header goes with every request.
	Site   string
	Header http.Header

	tb     testing.TB
	client *http.Client
}

// New returns a visitor who has not signed in.
func New(tb testing.TB, site string) *Visitor {
	tb.Helper()
	jar, _ := cookiejar.New(nil) // it never fails
	return &Visitor{Site: site, Header: http.Header{}, tb: tb, client: &http.Client{
		Jar: jar, Timeout: patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// A Page is an answer.
type Page struct {
	Status int
	Header http.Header
	HTML   string
}

var (
	tag    = regexp.MustCompile(`<[^>]*>`)
	hidden = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)">`)
	anchor = regexp.MustCompile(`<a [^>]*href="(/[^"]*)"[^>]*>(.*?)</a>`)
)

// Text returns what the page says, with single spaces.
func (p Page) Text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(p.HTML, ""))), " ")
}

// Form returns the page's hidden fields.
func (p Page) Form() url.Values {
	form := url.Values{}
	for _, field := range hidden.FindAllStringSubmatch(p.HTML, -1) {
		form.Add(field[1], html.UnescapeString(field[2]))
	}
	return form
}

// Links returns where the links lead whose text begins with label.
func (p Page) Links(label string) (addresses []string) {
	for _, a := range anchor.FindAllStringSubmatch(p.HTML, -1) {
		if strings.HasPrefix(Page{HTML: a[2]}.Text(), label) {
			addresses = append(addresses, html.UnescapeString(a[1]))
		}
	}
	return addresses
}

// Get fetches a page.
func (v *Visitor) Get(address string) Page {
	v.tb.Helper()
	return v.do(http.MethodGet, address, nil)
}

// Post sends a form.
func (v *Visitor) Post(address string, form url.Values) Page {
	v.tb.Helper()
	return v.do(http.MethodPost, address, form)
}

func (v *Visitor) do(method, address string, form url.Values) Page {
	v.tb.Helper()
	request, err := http.NewRequestWithContext(v.tb.Context(), method, v.Site+address, strings.NewReader(form.Encode()))
	if err != nil {
		v.tb.Fatal(err)
	}
	request.Header = v.Header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.client.Do(request)
	if err != nil {
		v.tb.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		v.tb.Fatal(err)
	}
	return Page{response.StatusCode, response.Header, string(body)}
}

// SignIn must succeed.
func (v *Visitor) SignIn(name, password string) {
	v.tb.Helper()
	if p := v.Post("/sign-in", url.Values{"name": {name}, "password": {password}}); p.Status != http.StatusSeeOther {
		v.tb.Fatalf("%s cannot sign in: %d %s", name, p.Status, p.Text())
	}
}

// Await fetches a page until it says all the texts.
func (v *Visitor) Await(address string, texts ...string) Page {
	v.tb.Helper()
	for limit := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		p, missing := v.Get(address), ""
		for _, text := range texts {
			if !strings.Contains(p.Text(), text) {
				missing = text
			}
		}
		if missing == "" {
			return p
		}
		if p.Status >= http.StatusInternalServerError || time.Now().After(limit) {
			v.tb.Fatalf("%s (%d) does not say %q, but: %.3000s", address, p.Status, missing, p.Text())
		}
	}
}
