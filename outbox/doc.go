// Package outbox gives a service on PostgreSQL reliable messaging over NATS
// JetStream: each CloudEvent takes effect once, and each event that the service
// commits is published at least once.
//
// A [Node] pulls messages, decodes them side by side, and commits whatever is
// waiting in one transaction. That transaction holds the inbox rows that drop
// repeats, the changes of the service's [Handler], and the outbox rows for its
// new events. Only then are the messages acknowledged and the events sent.
//
// A message that cannot be read or applied becomes a dead letter, kept with its
// raw bytes and its cause. An outage is never a message's fault: it is waited out.
//
// An application that only publishes calls [Add] inside its own transactions.
package outbox
