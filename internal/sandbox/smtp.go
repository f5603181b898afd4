package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"net/textproto"
	"strings"
	"time"

	"github.com/emersion/go-smtp"
)

// maxMailBytes leaves room for the largest order, as text and as HTML.
const maxMailBytes = 4 << 20

// A Mail is one that the sandbox has received. It goes no further.
type Mail struct {
	Number     int       `json:"number"`
	ReceivedAt time.Time `json:"received_at"`
	// From and To are the envelope's.
	From    string      `json:"from"`
	To      []string    `json:"to"`
	Header  mail.Header `json:"header"` // as it came
	Subject string      `json:"subject"`
	Text    string      `json:"text"`
	HTML    string      `json:"html,omitzero"`
}

// ServeSMTP receives mail, with no TLS and no login, until ctx ends.
func (s *Sandbox) ServeSMTP(ctx context.Context, listener net.Listener) error {
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) {
		if s.mailbox.currentMode() == MailDown {
			return nil, &smtp.SMTPError{Code: 421, EnhancedCode: smtp.EnhancedCode{4, 3, 2}, Message: "The sandbox has been told to be down"}
		}
		return &mailSession{box: &s.mailbox}, nil
	}))
	server.Domain, server.EnableSMTPUTF8 = "sandbox", true
	server.MaxMessageBytes, server.MaxRecipients = maxMailBytes, 100
	server.ReadTimeout, server.WriteTimeout = time.Minute, time.Minute
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

type mailSession struct {
	box  *mailbox
	mail Mail
}

func (s *mailSession) Reset()      { s.mail = Mail{} }
func (*mailSession) Logout() error { return nil }

func (s *mailSession) Mail(from string, _ *smtp.MailOptions) error {
	s.mail.From = from
	return nil
}

// Rcpt quotes the address when it refuses, as real servers do.
func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	switch s.box.currentMode() {
	case MailRefuse:
		return &smtp.SMTPError{Code: 550, EnhancedCode: smtp.EnhancedCode{5, 1, 1}, Message: "<" + to + "> has no mailbox"}
	case MailDefer:
		return &smtp.SMTPError{Code: 451, EnhancedCode: smtp.EnhancedCode{4, 2, 0}, Message: "<" + to + "> must wait"}
	default:
		s.mail.To = append(s.mail.To, to)
		return nil
	}
}

func (s *mailSession) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	message, err := mail.ReadMessage(bytes.NewReader(raw))
	if err != nil {
		return err
	}
	subject := message.Header.Get("Subject")
	decoded, _ := new(mime.WordDecoder).DecodeHeader(subject) // one in an unknown charset is shown as it came
	s.mail.ReceivedAt, s.mail.Header, s.mail.Subject = time.Now().UTC(), message.Header, cmp.Or(decoded, subject)
	if err := s.mail.readPart(textproto.MIMEHeader(message.Header), message.Body); err != nil {
		return err
	}
	return s.box.add(s.mail)
}

// readPart keeps the text and the HTML, and passes over anything else.
func (m *Mail) readPart(header textproto.MIMEHeader, body io.Reader) error {
	mediaType, parameters, err := mime.ParseMediaType(cmp.Or(header.Get("Content-Type"), "text/plain"))
	if err != nil {
		return err
	}
	if strings.HasPrefix(mediaType, "multipart/") {
		for parts := multipart.NewReader(body, parameters["boundary"]); err == nil; {
			var part *multipart.Part
			if part, err = parts.NextRawPart(); err == nil {
				err = m.readPart(part.Header, part)
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}
	switch strings.ToLower(header.Get("Content-Transfer-Encoding")) {
	case "quoted-printable":
		body = quotedprintable.NewReader(body)
	case "base64":
		body = base64.NewDecoder(base64.StdEncoding, body)
	}
	content, err := io.ReadAll(body)
	switch text := strings.ReplaceAll(string(content), "\r\n", "\n"); mediaType {
	case "text/plain":
		m.Text += text
	case "text/html":
		m.HTML += text
	}
	return err
}
