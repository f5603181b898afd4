// Package query asks and answers the services' NATS requests, with JSON both ways.
package query

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/micro"

	"github.com/rondo-saga/rondo/internal/text"
	"github.com/rondo-saga/rondo/outbox"
)

// ErrNotFound makes an endpoint answer 404.
var ErrNotFound = errors.New("not found")

// timeout is short because an endpoint answers one request at a time.
const timeout = 3 * time.Second

// An Endpoint answers the requests on one subject.
type Endpoint struct {
	subject string
	handle  micro.HandlerFunc
}

// Handle makes an endpoint of a function. A request that does not unmarshal is
// answered 400, ErrNotFound 404, and any other error 503. An empty request reads as {}.
func Handle[Request, Reply any](subject string, answer func(context.Context, Request) (Reply, error)) Endpoint {
	return Endpoint{subject, func(r micro.Request) {
		var request Request
		data := r.Data()
		if len(data) == 0 {
			data = []byte("{}")
		}
		if err := json.Unmarshal(data, &request); err != nil {
			fail(r, "400", explain(err))
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		reply, err := answer(ctx, request)
		var body []byte
		if err == nil {
			body, err = json.Marshal(reply)
		}
		switch {
		case errors.Is(err, ErrNotFound):
			fail(r, "404", err)
		case err != nil:
			fail(r, "503", errors.New("the service cannot read its database"))
		default:
			_ = r.Respond(body) // the caller times out, and asks again
		}
	}}
}

// explain words an error of json.Unmarshal without the names of Go types.
func explain(err error) error {
	invalid, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return fmt.Errorf("the request is not valid JSON: %w", err)
	case invalid.Err != nil:
		return invalid.Err
	case invalid.JSONPointer == "":
		return errors.New("the request must be a JSON object")
	}
	return fmt.Errorf("%s has the wrong JSON type", invalid.JSONPointer.LastToken())
}

type failure struct {
	Error string `json:"error"`
}

func fail(r micro.Request, code string, err error) {
	// The text goes into a header, where a line break would begin another.
	description := strings.Join(strings.Fields(text.Clip(err.Error(), 1000)), " ")
	body, _ := json.Marshal(failure{description})
	_ = r.Error(code, description, body)
}

// Serve returns a worker that answers queries for as long as the node runs:
// the given ones, and those about the node's dead letters.
func Serve(node *outbox.Node, endpoints ...Endpoint) (outbox.Worker, error) {
	cfg := node.Config()
	service, err := micro.AddService(cfg.NATS, micro.Config{Name: cfg.Namespace + "-" + cfg.Service, Version: "1.0.0"})
	if err != nil {
		return nil, fmt.Errorf("serve queries: %w", err)
	}
	for _, e := range append(deadLetters{node}.endpoints(), endpoints...) {
		name := strings.ReplaceAll(e.subject, ".", "-")
		// The broker does not check where an asker wants the reply, which could be among this service's events.
		handle := micro.HandlerFunc(func(r micro.Request) {
			if !strings.HasPrefix(r.Reply(), cfg.Namespace+".event.") {
				e.handle(r)
			}
		})
		if err := service.AddEndpoint(name, handle, micro.WithEndpointSubject(e.subject)); err != nil {
			return nil, fmt.Errorf("serve %s: %w", e.subject, err)
		}
	}
	return func(ctx context.Context) {
		<-ctx.Done()
		_ = service.Stop() // fails only when the connection is closed already
	}, nil
}
