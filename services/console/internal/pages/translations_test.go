package pages

import (
	"go/ast"
	"go/parser"
	"go/token"
	"html"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/language"

	"github.com/rondo-saga/rondo/events"
)

var (
	action      = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	translated  = regexp.MustCompile(`[{( ]t ("(?:[^"\\]|\\.)*")`)
	countedNoun = regexp.MustCompile(`counted [^"}]+ "([^"]+)"`)
	// Commands, keys and names are the same in every language.
	notProse  = regexp.MustCompile(`(?s)<(?:code|kbd)[ >].*?</(?:code|kbd)>|<[^>]*>|Rondo`)
	attribute = regexp.MustCompile(` (?:title|placeholder|alt|aria-label|data-label)="([^"]*)"`)
	word      = regexp.MustCompile(`[A-Za-z]{2,}`)
	sentence  = regexp.MustCompile(`^(?:[A-Z][a-z]+|A)(?:[ .,?]|$)`)
	fmtVerb   = regexp.MustCompile(`%(?:\[\d\])?[.\d]*[a-z]`)
)

// inTemplates returns the English that goes through t or counted, and fails on any that does not.
func inTemplates(t *testing.T) (english []string) {
	names, _ := fs.Glob(files, "templates/*.html")
	for _, name := range names {
		content, _ := files.ReadFile(name)
		for _, action := range action.FindAllString(string(content), -1) {
			for _, call := range translated.FindAllStringSubmatch(action, -1) {
				text, _ := strconv.Unquote(call[1])
				english = append(english, text)
			}
			for _, call := range countedNoun.FindAllStringSubmatch(action, -1) {
				english = append(english, "%s "+call[1]+"s")
			}
		}
		markup := action.ReplaceAllString(string(content), "")
		bare := html.UnescapeString(notProse.ReplaceAllString(markup, " "))
		for _, value := range attribute.FindAllStringSubmatch(markup, -1) {
			bare += " " + value[1]
		}
		if words := word.FindAllString(bare, -1); words != nil {
			t.Errorf("%s has words outside {{t}}: %q", name, words)
		}
	}
	return english
}

// inCode returns the English that goes through t or counted, and every other string that begins like a sentence.
func inCode(t *testing.T) (english []string) {
	names, _ := filepath.Glob("*.go")
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(node ast.Node) bool {
			if text := literal(node); sentence.MatchString(text) {
				english = append(english, text)
			}
			call, _ := node.(*ast.CallExpr)
			if call == nil {
				return true
			}
			method, _ := call.Fun.(*ast.SelectorExpr)
			switch {
			case method == nil:
			case method.Sel.Name == "Get", method.Sel.Name == "Set": // a header's name
				return false
			case method.Sel.Name == "t" && literal(call.Args[0]) != "":
				english = append(english, literal(call.Args[0]))
			case method.Sel.Name == "counted" && literal(call.Args[1]) != "":
				english = append(english, "%s "+literal(call.Args[1])+"s")
			}
			return true
		})
	}
	for _, words := range verbs {
		english = append(english, words.Noun, "%s "+words.Noun+"s")
	}
	for _, w := range windows {
		english = append(english, w.Name, w.Label, w.Unit)
	}
	return english
}

func literal(node ast.Node) (text string) {
	if basic, ok := node.(*ast.BasicLit); ok && basic.Kind == token.STRING {
		text, _ = strconv.Unquote(basic.Value)
	}
	return text
}

// The catalogue's wording is not held to this: without a translation it is shown in English.
func TestEveryStringIsTranslated(t *testing.T) {
	english := slices.Compact(slices.Sorted(slices.Values(append(inTemplates(t), inCode(t)...))))
	if len(english) < 200 {
		t.Errorf("only %d strings were found", len(english))
	}
	for _, tag := range languages[1:] {
		for _, text := range english {
			if translations[tag][text] == "" {
				t.Errorf("translations/%s lacks %q", tag, text)
			}
		}
		for text, translation := range translations[tag] {
			if len(fmtVerb.FindAllString(text, -1)) != len(fmtVerb.FindAllString(translation, -1)) {
				t.Errorf("%q and %q take different arguments", text, translation)
			}
		}
	}
}

func TestEveryReasonAndKindOfMailIsTranslated(t *testing.T) {
	constant := regexp.MustCompile(`\b(?:Reason|Mail)\w+ += "(\w+)"`)
	names, _ := filepath.Glob("../../../../events/*.go")
	var codes []string
	for _, name := range names {
		source, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range constant.FindAllSubmatch(source, -1) {
			codes = append(codes, strings.ReplaceAll(string(match[1]), "_", " "))
		}
	}
	if !slices.Contains(codes, "out of stock") {
		t.Errorf("only %q were found", codes)
	}
	for _, tag := range languages[1:] {
		for _, code := range codes {
			if translations[tag][code] == "" {
				t.Errorf("translations/%s lacks %q", tag, code)
			}
		}
	}
}

func TestAReaderIsKnownByTheBrowser(t *testing.T) {
	noon := time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct{ accepts, zone, want string }{
		{"", "", "Orders 2026-12-01 12:00:00 UTC"},
		{"ja,en-US;q=0.9", "Asia/Tokyo", "注文 2026-12-01 21:00:00 JST"},
		{"en-GB,ja;q=0.8", "Europe/Berlin", "Orders 2026-12-01 13:00:00 CET"},
		{"fr,ja-JP;q=0.5", "Nowhere/Special", "注文 2026-12-01 12:00:00 UTC"},
		{"de;;;", "", "Orders 2026-12-01 12:00:00 UTC"},
	} {
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		request.Header.Set("Accept-Language", c.accepts)
		request.AddCookie(&http.Cookie{Name: zoneCookie, Value: c.zone})
		if r := readerOf(request); r.t("Orders")+" "+r.stamp(noon) != c.want {
			t.Errorf("%q in %q reads %s %s, want %s", c.accepts, c.zone, r.t("Orders"), r.stamp(noon), c.want)
		}
	}
	japanese := reader{language.Japanese, time.UTC}
	if got := japanese.markup("100% <new> wording"); got != "100% &lt;new&gt; wording" {
		t.Errorf("wording without a translation reads %q", got)
	}
	if got := japanese.markup("Order %s", "<b>"); got != "注文 &lt;b&gt;" {
		t.Errorf("an argument reads %q", got)
	}
}

func TestMoneyAndAddressesReadNaturally(t *testing.T) {
	for got, want := range map[string]string{money(29900, "JPY"): "¥29,900", money(123450, "USD"): "$1,234.50", money(-500, "EUR"): "-€5.00"} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for country, want := range map[string]string{
		"JP": "〒123|region city|street|name|JP",
		"US": "name|street|city region 123|US",
		"GB": "name|street|city|region|123|GB",
		"DE": "name|street|123 city region|DE",
	} {
		a := events.Address{Name: "name", Line1: "street", City: "city", Region: "region", PostalCode: "123", Country: country}
		if got := strings.Join(addressLines(a), "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
