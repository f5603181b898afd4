// Package catalog says which services and events exist, and what is true of each.
// The command line, the console, the broker's permissions, monitoring and api/ derive from it.
//
// It holds data only, in a file for each publisher. To add one, write its file and name it in [Publishers].
package catalog

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/rondo-saga/rondo/events"
)

// Publishers are in the order in which lists and the console's lanes show them.
var Publishers = List{Shop, Order, Inventory, Payment, Delivery, Notification, Console, Gateway, Flows}

// A Publisher is the shop or a service. Its name is that of its user at the broker,
// and the third word of its events' types.
type Publisher struct {
	Name string
	// Consumers are its consumers at the broker.
	Consumers []string
	// External is set if Rondo does not run it. Any other is a service, with a database, metrics and dead letters.
	External bool
	// Optional is set if Rondo runs without it, so that its silence is no fault.
	Optional bool
	// SendsInputs is set if its events come from people or their programs. The shop's consumer leaves those out.
	SendsInputs bool

	// Reviews is set if it asks an operator about a call to its provider that does not end.
	Reviews bool
	// Calls has a guide for each call that can come under review, in the order in which they are made.
	Calls []Guide
	// Reconciles is nil unless it checks its records, and so has cases.
	Reconciles *Reconciliation

	// Queries are those that it alone answers. Those for dead letters, reviews and cases follow from its roles.
	Queries []Query
	// AsksAll is set if it may send any query, and so every service may answer to its inbox.
	AsksAll bool
	// ActsForShop is set if it may do all that the shop may: send its inputs and queries, and listen to events.
	ActsForShop bool
	// Rights are what it may publish at the broker beyond what its roles give it.
	Rights []Right

	// Lane heads its lane in the console's timeline, or is "" if it has none. An optional service's shows only when it is used.
	Lane string
	// States is nil unless it holds something for an order. It words the states of that part in the service's own terms.
	States map[events.StepState]string
	// Events are those that it alone publishes. Any service may publish the [Shared] ones.
	Events []*Event
}

// A Guide helps an operator with one kind of call.
type Guide struct {
	Call string
	// Check says what to look at, at the provider.
	Check string
	// Succeeded and Failed say what each decision stands for. One that is not allowed is "".
	Succeeded, Failed string
}

// A Reconciliation says how a service checks its records.
type Reconciliation struct {
	// Place puts it among the others in a report, where money comes first.
	Place int
	// Compared words the two counts of a run.
	Compared func(ours, theirs int) string
	// Cases says what to do about each kind of case that it opens.
	Cases map[string]string
}

// A Query is a request that a service answers.
type Query struct {
	Subject        string
	Request, Reply reflect.Type
	OpenToShop     bool
}

func shopQuery[Request, Reply any](subject string) Query {
	return Query{Subject: subject, Request: reflect.TypeFor[Request](), Reply: reflect.TypeFor[Reply](), OpenToShop: true}
}

// A Right is some subjects at the broker, and a sentence on what they are for.
type Right struct {
	Why      string
	Subjects []string
}

// Subjects matches all of the publisher's events.
func (p *Publisher) Subjects() string { return "rondo.event." + p.Name + ".>" }

// StepQuery returns the subject on which the service says how its call for an order stands, or "".
func (p *Publisher) StepQuery() string {
	for _, q := range p.Queries {
		if _, embedded := q.Reply.FieldByName("StepStatus"); embedded || q.Reply == reflect.TypeFor[events.StepStatus]() {
			return q.Subject
		}
	}
	return ""
}

// A List is some of the publishers.
type List []*Publisher

// Services returns all that Rondo runs.
func Services() List { return where(func(p *Publisher) bool { return !p.External }) }

// Reviewers returns the services that have reviews.
func Reviewers() List { return where(func(p *Publisher) bool { return p.Reviews }) }

// Reconcilers returns the services that have cases.
func Reconcilers() List {
	list := where(func(p *Publisher) bool { return p.Reconciles != nil })
	slices.SortStableFunc(list, func(a, b *Publisher) int { return cmp.Compare(a.Reconciles.Place, b.Reconciles.Place) })
	return list
}

// AskedForPending returns the services that the order service asks about orders that stand still.
func AskedForPending() List {
	return slices.DeleteFunc(Reconcilers(), func(p *Publisher) bool { return p == Order })
}

// QueryPending is the subject of that question. It is between Rondo's own services, and no part of the contract.
func QueryPending(service string) string { return "rondo.query." + service + ".pending" }

// InputSenders returns the publishers whose events are inputs.
func InputSenders() List { return where(func(p *Publisher) bool { return p.SendsInputs }) }

// HeardByShop returns the services whose events are in the shop's consumer.
func HeardByShop() List { return where(func(p *Publisher) bool { return !p.SendsInputs }) }

// Callers returns the services that have a [Publisher.StepQuery].
func Callers() List { return where(func(p *Publisher) bool { return p.StepQuery() != "" }) }

// Holders returns the services that hold something for an order, and so have a part in its status.
func Holders() List { return where(func(p *Publisher) bool { return p.States != nil }) }

// IsOptional reports whether Rondo runs without the named service.
func IsOptional(service string) bool {
	return slices.ContainsFunc(Publishers, func(p *Publisher) bool { return p.Name == service && p.Optional })
}

func where(has func(*Publisher) bool) List {
	return slices.DeleteFunc(slices.Clone(Publishers), func(p *Publisher) bool { return !has(p) })
}

// Names returns the publishers' names.
func (l List) Names() []string {
	names := make([]string, len(l))
	for i, p := range l {
		names[i] = p.Name
	}
	return names
}

// Owner returns the name of the service that a review's or a case's id begins with, or "".
func (l List) Owner(id string) string {
	for _, p := range l {
		if strings.HasPrefix(id, p.Name+"-") {
			return p.Name
		}
	}
	return ""
}
