package pages

import (
	"cmp"
	"fmt"
	"html"
	"html/template"
	"io/fs"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/language"

	"github.com/rondo-saga/rondo/internal/phrase"
	"github.com/rondo-saga/rondo/internal/words"
	"github.com/rondo-saga/rondo/services/console/internal/export"
)

// languages has English first, for a browser that asks for none of them.
var (
	languages = []language.Tag{language.English, language.Japanese}
	matcher   = language.NewMatcher(languages)
)

// translations gives each language's words for a piece of English.
var translations = map[language.Tag]map[string]string{language.Japanese: loadTranslations(language.Japanese)}

// loadTranslations joins a language's files, of which there is one for each area.
func loadTranslations(tag language.Tag) map[string]string {
	all := map[string]string{}
	names, _ := fs.Glob(files, "translations/"+tag.String()+"/*.json") // the pattern is sound
	for _, name := range names {
		var area map[string]string
		content, _ := files.ReadFile(name) // it is embedded
		if err := json.Unmarshal(content, &area); err != nil {
			panic(name + ": " + err.Error())
		}
		maps.Copy(all, area)
	}
	return all
}

// zoneCookie is set by the script, since no header tells of a browser's time zone.
const zoneCookie = "rondo_zone"

// A reader is the language and the time zone in which a page is written.
type reader struct {
	language language.Tag
	zone     *time.Location
}

func readerOf(r *http.Request) reader {
	_, best := language.MatchStrings(matcher, r.Header.Get("Accept-Language"))
	who := reader{languages[best], time.UTC}
	if cookie, err := r.Cookie(zoneCookie); err == nil {
		if zone, err := export.ParseZone(cookie.Value); err == nil {
			who.zone = zone
		}
	}
	return who
}

// translate falls back to English.
func (r reader) translate(english string) string {
	return cmp.Or(translations[r.language][english], english)
}

// t translates, and fills in the verbs of package fmt.
func (r reader) t(english string, args ...any) string {
	return fmt.Sprintf(r.translate(english), args...)
}

// markup is t for templates. The result is HTML, in which all is escaped but the arguments that are HTML already.
func (r reader) markup(english any, args ...any) template.HTML {
	format := html.EscapeString(r.translate(fmt.Sprint(english)))
	if len(args) == 0 { // it may be anybody's text, with a % in it
		return template.HTML(format)
	}
	for i, arg := range args {
		if _, isHTML := arg.(template.HTML); !isHTML {
			args[i] = html.EscapeString(fmt.Sprint(arg))
		}
	}
	return template.HTML(fmt.Sprintf(format, args...))
}

// code words a reason or a kind, such as out_of_stock.
func (r reader) code(code string) string { return r.translate(strings.ReplaceAll(code, "_", " ")) }

// topic names what a group of problems is about. English keeps the code, which the command line takes too.
func (r reader) topic(topic string) string {
	own := translations[r.language]
	return cmp.Or(own[topic], own[strings.ReplaceAll(topic, "_", " ")], strings.TrimPrefix(topic, "rondo.event."))
}

// explain words the detail of a refusal, which may begin with its reason.
func (r reader) explain(detail string) string {
	if reason, message, _ := strings.Cut(detail, ": "); reasonCode.MatchString(reason) {
		return phrase.Because(r.code(reason), message)
	}
	return r.translate(detail)
}

var reasonCode = regexp.MustCompile(`^[a-z_]+$`)

// counted puts a number to a noun with a regular plural. Its translation is that of "%s nouns".
func (r reader) counted(n int64, noun string) string {
	if format, translated := translations[r.language]["%s "+noun+"s"]; translated {
		return fmt.Sprintf(format, number(n))
	}
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// voice translates by topic, since its sentences may have a reason's code in them.
func (r reader) voice() words.Voice { return words.Voice{Translate: r.topic, Stamp: r.stamp} }

// clock writes a time in the reader's zone, by a layout of package time.
func (r reader) clock(layout string, at time.Time) string { return at.In(r.zone).Format(layout) }

func (r reader) stamp(at time.Time) string { return r.clock("2006-01-02 15:04:05 MST", at) }

// span rounds a duration to one unit.
func (r reader) span(d time.Duration) string {
	switch {
	case d < time.Second:
		return r.t("%d ms", d.Milliseconds())
	case d < 10*time.Second:
		return r.t("%.1f s", d.Seconds())
	case d < 2*time.Minute:
		return r.t("%.0f s", d.Seconds())
	case d < 2*time.Hour:
		return r.t("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return r.t("%.0f h", d.Hours())
	}
	return r.t("%.0f days", d.Hours()/24)
}

func (r reader) ago(at time.Time) string {
	since := time.Since(at)
	switch {
	case since < -time.Second:
		return r.t("in %s", r.span(-since))
	case since < 10*time.Second:
		return r.t("just now")
	}
	return r.t("%s ago", r.span(since))
}

// when says how long ago it was, and shows the time itself on hovering.
func (r reader) when(at time.Time) template.HTML {
	return template.HTML(fmt.Sprintf(`<time datetime="%s" title="%s">%s</time>`,
		at.UTC().Format(time.RFC3339), html.EscapeString(r.stamp(at)), html.EscapeString(r.ago(at))))
}

// functions are those of the templates that depend on the reader.
func (r reader) functions() template.FuncMap {
	return template.FuncMap{
		"t": r.markup, "code": r.code, "topic": r.topic, "explain": r.explain, "counted": r.counted,
		"clock": r.clock, "stamp": r.stamp, "span": r.span, "when": r.when,
		"language": r.language.String, "zone": r.zone.String,
	}
}
