// Package redact says what may be logged or traced of an error.
package redact

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"runtime"

	"github.com/jackc/pgx/v5/pgconn"
)

var status = regexp.MustCompile(`^(HTTP|SMTP) \d{3}\b`)

// Error describes err without the words of a provider or of the database, which
// can quote a customer's address or a key. No filter finds those in free text,
// so only what is known to hold neither is let through.
func Error(err error) string {
	if answer := status.FindString(err.Error()); answer != "" {
		return answer
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return "SQLSTATE " + refusal.Code
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Error()
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificate.Error()
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "connection closed"
	}
	return "other"
}

// Panic describes a recovered value. Only the runtime's own words are kept.
func Panic(value any) string {
	if err, ok := value.(runtime.Error); ok {
		return err.Error()
	}
	return fmt.Sprintf("a value of type %T", value)
}
