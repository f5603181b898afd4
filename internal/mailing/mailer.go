package mailing

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/mail"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/saga"
)

const (
	maxAddressBytes = 254
	// loginRequired is permanent by its number, but says nothing about the recipient.
	loginRequired = 530
)

// Mailer is the [saga.Provider]: a mail is done, refused, or to be tried again.
type Mailer struct {
	Server Server
	From   *mail.Address
	// Installation keeps the Message-IDs of two shops with the same order ids apart.
	Installation string
	Templates    *Templates
}

// Lookup finds nothing, since SMTP cannot be asked what it has taken.
func (Mailer) Lookup(context.Context, saga.Attempt) (saga.Result, bool, error) {
	return saga.Result{}, false, nil
}

// Do sends the [Letter] that is the attempt's request.
func (m Mailer) Do(ctx context.Context, a saga.Attempt) (saga.Result, error) {
	var l Letter
	if err := a.Decode(&l); err != nil {
		return saga.Result{}, err
	}
	to, valid := recipient(l.Email)
	if !valid {
		return saga.Result{Refused: true, Code: events.ReasonInvalidAddress}, nil
	}
	words, err := m.Templates.write(a.Call, a.Key, l)
	if err != nil {
		return saga.Result{}, err
	}

	msg := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	msg.FromMailAddress(m.From)
	msg.ToMailAddress(to)
	msg.SetMessageIDWithValue(m.messageID(a.Key, a.Call))
	msg.SetGenHeader("Auto-Submitted", "auto-generated")
	// A reader would decode an order id that looks like an encoded word. The zero-width space prevents that.
	msg.Subject(strings.ReplaceAll(words.subject, "=?", "=\u200b?"))
	msg.SetBodyString(gomail.TypeTextPlain, words.text)
	if words.html != "" {
		msg.AddAlternativeString(gomail.TypeTextHTML, words.html)
	}
	if err := m.Server.send(ctx, msg); !msg.IsDelivered() {
		return verdict(err)
	}
	return saga.Result{Ref: msg.GetMessageID()}, nil
}

// recipient takes one bare address and nothing else: no name, comment, list or group.
func recipient(address string) (_ *mail.Address, valid bool) {
	to, err := mail.ParseAddress(address)
	return to, err == nil && to.Address == address && len(address) <= maxAddressBytes
}

// messageID is a hash because an order id may be any text.
func (m Mailer) messageID(orderID, kind string) string {
	sum := sha256.Sum256([]byte(m.Installation + "\x00" + orderID + "\x00" + kind))
	return fmt.Sprintf("%s.%x%s", kind, sum[:16], m.From.Address[strings.LastIndexByte(m.From.Address, '@'):])
}

// verdict keeps only the step and the codes of an answer, since servers quote the address.
func verdict(err error) (saga.Result, error) {
	answer, ok := errors.AsType[*gomail.SendError](err)
	if !ok {
		return saga.Result{}, err // from before the server was told any address
	}
	code := answer.ErrorCode()
	if code == 0 {
		return saga.Result{}, fmt.Errorf("%s: no answer", answer.Reason)
	}
	summary := strings.TrimSpace(fmt.Sprintf("%s: %d %s", answer.Reason, code, answer.EnhancedStatusCode()))
	// A refused sender is a fault in the settings, which can be mended while the mail waits.
	if code >= 500 && code != loginRequired && answer.Reason != gomail.ErrSMTPMailFrom {
		return saga.Result{Refused: true, Code: events.ReasonRefused, Message: summary}, nil
	}
	return saga.Result{}, errors.New(summary)
}
