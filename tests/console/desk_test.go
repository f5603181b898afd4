package console

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/rondo-saga/rondo/tests/internal/rig"
)

var screens = flag.String("screens", "", "save pictures of the pages in this directory")

// jobs are what a support desk does. They share one stack and one browser, in which the operator
// "desk" is signed in. Each begins in English, in UTC and on a wide screen.
var jobs = []struct {
	name string
	do   func(*testing.T, *rig.Stack, tab)
}{
	{"begin with nothing", beginWithNothing},
	{"miss the orders", missTheOrders},
	{"read in Japanese", readInJapanese},
	{"read a long wait", readALongWait},
	{"find a customer", findACustomer},
	{"read the log", readTheLog},
	{"reconcile and close a case", reconcileAndCloseACase},
	{"refund and take back", refundAndTakeBack},
	{"withdraw", withdraw},
	{"record payments", recordPayments},
	{"steer runs", steerRuns},
	{"serve another system", serveAnotherSystem},
	{"keep the stock", keepTheStock},
	{"add a note and mail again", addANoteAndMailAgain},
	{"correct a dead letter", correctADeadLetter},
	{"select rows", selectRows},
	{"lose a mail", loseAMail},
	{"see what matters", seeWhatMatters},
	{"page through the orders", pageThroughTheOrders},
	{"miss an erased customer", missAnErasedCustomer},
	{"manage users", manageUsers},
	{"sign in behind a proxy", signInBehindAProxy},
	{"sign in through a provider", signInThroughAProvider},
	{"look at every section", lookAtEverySection},
}

func TestADayAtTheDeskInChromium(t *testing.T) {
	t.Parallel()
	provider := startProvider(t)
	door := append(provider.settings(), "RONDO_TRUSTED_PROXIES=127.0.0.1")
	s := rig.Start(t, rig.Config{Console: true, Mail: true, Env: quickCalls, ServiceEnv: map[string][]string{rig.Console: door}})
	provider.console.Store(new(site(s, 0)))
	b := openChromium(t, site(s, 0))
	b.open(http.StatusOK, "/")
	b.signIn("desk", users(t, s, 0, "add", "desk", "--role", "operator"))
	for _, job := range jobs {
		t.Run(job.name, func(t *testing.T) {
			b := tab{t, b.ctx, b.site}
			b.do(chromedp.EmulateViewport(wide, tall))
			b.speak("en")
			b.travel("UTC")
			job.do(t, s.For(t), b)
		})
	}
}

const wide, narrow, tall = 1280, 375, 900

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

func (b tab) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// speak sets the browser's language.
func (b tab) speak(language string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: "Chromium", AcceptLanguage: language})
	b.must(err)
}

// travel sets the browser's time zone, and opens a page that tells the console of it.
func (b tab) travel(zone string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone})
	b.must(err)
	b.open(http.StatusOK, "/export")
}

// look checks that the present page fits the screen in both languages, at a desk and on a phone.
// With -screens it saves a picture of each, in light and dark. It leaves the page in English and wide.
func (b tab) look(name string) {
	b.t.Helper()
	b.lookAt(http.StatusOK, name)
}

// lookAt is look for a page that has another status. A form that led to it is sent twice more.
func (b tab) lookAt(status int64, name string) {
	b.t.Helper()
	for _, language := range []string{"ja", "en"} {
		b.speak(language)
		b.load(status, chromedp.Reload())
		for _, width := range []int64{narrow, wide} {
			b.do(chromedp.EmulateViewport(width, tall))
			if got := evaluate[int64](b, `document.documentElement.scrollWidth`); got > width {
				b.t.Errorf("%s in %s is %d wide, on a screen of %d", name, language, got, width)
			}
			if *screens != "" {
				b.photograph(fmt.Sprintf("%s-%s-%d", name, language, width))
			}
		}
	}
}

func (b tab) photograph(name string) {
	b.t.Helper()
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		b.must(err)
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		b.must(err)
		b.must(os.WriteFile(filepath.Join(*screens, name+"-"+scheme+".png"), picture, 0o600))
	}
}
