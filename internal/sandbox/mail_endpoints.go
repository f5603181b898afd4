package sandbox

import (
	_ "embed" // for the page
	"html/template"
	"net/http"
	"slices"
)

//go:embed mail.html
var mailPageSource string

var mailPage = template.Must(template.New("mail").Parse(mailPageSource))

func (s *Sandbox) routeMail() {
	s.mux.HandleFunc("GET /mail", func(w http.ResponseWriter, r *http.Request) {
		mails := s.mailbox.list(r.URL.Query().Get("to"))
		slices.Reverse(mails)
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
		_ = mailPage.Execute(w, mails) // the client may have gone
	})
	s.mux.HandleFunc("GET /sandbox/mail", func(w http.ResponseWriter, r *http.Request) {
		answer(http.StatusOK, s.mailbox.list(r.URL.Query().Get("to"))).write(w)
	})
	s.mux.HandleFunc("PUT /sandbox/mail/mode/{mode}", func(w http.ResponseWriter, r *http.Request) {
		mode := MailMode(r.PathValue("mode"))
		if !slices.Contains([]MailMode{MailAccept, MailRefuse, MailDefer, MailDown}, mode) {
			answer(http.StatusBadRequest, problem{Code: "invalid_request", Message: "The mode is accept, refuse, defer or down."}).write(w)
			return
		}
		s.mailbox.setMode(mode)
		answer(http.StatusOK, mode).write(w)
	})
}
