package console

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

func beginWithNothing(_ *testing.T, s *rig.Stack, b tab) {
	for _, section := range []string{"", "orders", "reviews", "dead-letters", "cases", "closed-cases", "stock"} {
		b.open(http.StatusOK, "/"+section)
		b.see(s, ".empty", "No")
		b.look("empty-" + cmp.Or(section, "overview"))
	}
}

func readInJapanese(t *testing.T, s *rig.Stack, b tab) {
	order := s.NewOrder()
	s.Place(order)
	s.Completed(order)
	b.open(http.StatusOK, orderPage(order.OrderID))
	b.see(s, ".timeline", "DeliveryDispatched", "¥3,700 taken", "MailSent")
	b.see(s, ".lanes", "mail")
	b.see(s, "#details", "¥2,400", "¥1,200 each", "UTC")
	b.look("order")

	b.speak("ja")
	b.travel("Asia/Tokyo")
	b.open(http.StatusOK, orderPage(order.OrderID))
	var placed time.Time
	b.must(s.Database(rig.Console).QueryRow(t.Context(), `SELECT placed_at FROM orders WHERE order_id = $1`, order.OrderID).Scan(&placed))
	b.see(s, "#explanation", "代金は受領済み")
	b.see(s, "#details", "〒100-0001\n東京都 千代田区\n千代田1-1\n山田 花子", placed.UTC().Add(9*time.Hour).Format(time.DateTime)+" JST")

	for _, width := range []int64{wide, narrow} {
		b.do(chromedp.EmulateViewport(width, tall))
		if !evaluate[bool](b, `[...document.querySelectorAll(".lanes span")].map(lane => lane.getBoundingClientRect())
			.every((lane, i, all) => i === 0 || lane.left >= all[i-1].right - 0.5)`) {
			t.Errorf("the lanes' labels collide on a screen of %d", width)
		}
	}
	if !evaluate[bool](b, `document.querySelector("#details").offsetTop < document.querySelector("#timeline").offsetTop`) {
		t.Error("on a phone, the customer is below the timeline")
	}

	// The order is in its day's export in a zone, and not in that of the day before. The form's zone is the reader's.
	const zone = "Pacific/Kiritimati"
	b.travel(zone)
	for day, want := range map[time.Time]bool{placed.UTC().Add(14 * time.Hour): true, placed.UTC().Add(-10 * time.Hour): false} {
		date := day.Format(time.DateOnly)
		result := rig.Rondo(t, "export", "--from", date, "--to", date, "--zone", zone, "--database-url", s.DatabaseURL(rig.Console))
		if result.Code != 0 || strings.Contains(result.Out, order.OrderID) != want {
			t.Errorf("the export of %s is %+v", date, result)
		}
		b.choose("from", date)
		b.choose("to", date)
		file := b.download(`"/export.csv?" + new URLSearchParams(new FormData(document.querySelector("main form")))`)
		if strings.Contains(file, order.OrderID) != want {
			t.Errorf("the download of %s is %q", date, file)
		}
	}
}

// download returns the file at the address that a script gives.
func (b tab) download(address string) string {
	b.t.Helper()
	return evaluate[string](b, `{ const r = new XMLHttpRequest(); r.open("GET", `+address+`, false); r.send(); r.responseText }`)
}

func readALongWait(t *testing.T, s *rig.Stack, b tab) {
	order := s.NewOrder()
	s.Place(order)
	s.Completed(order)
	b.open(http.StatusOK, orderPage(order.OrderID))
	b.see(s, ".timeline", "OrderRequested", "OrderCompleted")

	// The request waited for nine minutes. A row shows a new day in place of a wait, so keep away from midnight.
	s.Exec(rig.Console, `UPDATE events SET at = at - interval '9 minutes' WHERE order_id = $1 AND type = $2`, order.OrderID, events.OrderRequested{}.EventType())
	if hour := time.Now().UTC().Hour(); hour == 0 || hour == 23 {
		b.travel("Asia/Tokyo")
	}
	b.open(http.StatusOK, orderPage(order.OrderID))
	rows := evaluate[[]string](b, `[...document.querySelectorAll(".timeline li")].map(row => row.innerText)`)
	timeOfDay, minutes := regexp.MustCompile(`\d\d:\d\d:\d\d`), regexp.MustCompile(`\+(9|[1-9]\d) min`)
	for i, row := range rows {
		if !timeOfDay.MatchString(row) || minutes.MatchString(row) != (i == 1) {
			t.Errorf("row %d is %q: each has its time of day, and only the second tells of the wait", i, row)
		}
	}
}

func lookAtEverySection(t *testing.T, s *rig.Stack, b tab) {
	order := s.NewOrder()
	failVoid(s, order)
	review := s.Opened(order.OrderID, 1)
	b.open(http.StatusOK, "/reviews")
	b.see(s, "#causes", "void")
	b.follow(`#causes a.row[href*="topic=void"]`)
	b.look("group")
	b.speak("ja")
	b.open(http.StatusOK, orderPage(order.OrderID))
	for _, part := range []string{"#explanation", "#steps", ".timeline"} {
		b.see(s, part, "配送区域外")
	}
	for name, address := range map[string]string{
		"overview": "/", "orders": "/orders", "reviews": "/reviews", "letters": "/dead-letters", "cases": "/cases", "stock": "/stock",
		"audit": "/audit", "export": "/export", "reviewed": orderPage(order.OrderID), "confirm": "/act?verb=retry&id=" + review.ReviewID,
	} {
		b.open(http.StatusOK, address)
		b.look(name)
	}
	// The header in a bad week, on the screens at which it changes its shape.
	b.open(http.StatusOK, "/export")
	evaluate[string](b, `for (const a of document.querySelectorAll("#nav [data-key=r], #nav [data-key=d], #nav [data-key=c]")) a.innerHTML = a.firstChild.data + " <b>10,000+</b>";
		document.querySelector(".me bdi").innerText = "hanako.yamada@support.example.com"`)
	for _, width := range []int64{320, narrow, 721, 1181, wide} {
		b.do(chromedp.EmulateViewport(width, tall))
		if got := evaluate[int64](b, `document.documentElement.scrollWidth`); got > width {
			t.Errorf("a crowded header is %d wide, on a screen of %d", got, width)
		}
	}

	for address, status := range map[string]int64{
		"/nowhere": http.StatusNotFound, orderPage("absent"): http.StatusNotFound,
		"/users": http.StatusForbidden, "/orders?from=soon": http.StatusBadRequest, "/act?verb=retry&id=absent": http.StatusOK,
	} {
		b.open(status, address)
		path, _, _ := strings.Cut(address[1:], "?")
		b.lookAt(status, "refused-"+path)
	}
}
