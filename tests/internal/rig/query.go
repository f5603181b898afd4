package rig

import (
	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/micro"

	"github.com/rondo-saga/rondo/events"
)

// A Reply is the answer to a query. Code and Error are empty if all went well.
type Reply struct {
	Code, Error string
	Body        []byte
}

// Ask sends a query as it is.
func (s *Stack) Ask(subject, request string) Reply {
	s.tb.Helper()
	m, err := s.sys.conn.Request(subject, []byte(request), Patience)
	if err != nil {
		s.tb.Fatalf("%s %s: %v", subject, request, err)
	}
	return Reply{Code: m.Header.Get(micro.ErrorCodeHeader), Error: m.Header.Get(micro.ErrorHeader), Body: m.Data}
}

// Status asks the order service about an order.
func (s *Stack) Status(orderID string) events.OrderStatus {
	s.tb.Helper()
	return query[events.OrderStatus](s, events.QueryOrder, events.OrderQuery{OrderID: orderID})
}

// Stock asks inventory about a SKU.
func (s *Stack) Stock(sku string) events.Stock {
	s.tb.Helper()
	return query[events.Stock](s, events.QueryStock, events.StockQuery{SKU: sku})
}

// Step asks [Payment] or [Delivery] about an order.
func (s *Stack) Step(service, orderID string) events.StepStatus {
	s.tb.Helper()
	return query[events.StepStatus](s, "rondo.query."+service+".get", events.OrderQuery{OrderID: orderID})
}

func query[Answer, Request any](s *Stack, subject string, request Request) (answer Answer) {
	s.tb.Helper()
	body, err := json.Marshal(request)
	s.must(err)
	reply := s.Ask(subject, string(body))
	if reply.Code != "" {
		s.tb.Fatalf("%s %s: %s %s", subject, body, reply.Code, reply.Error)
	}
	s.must(json.Unmarshal(reply.Body, &answer))
	return answer
}
