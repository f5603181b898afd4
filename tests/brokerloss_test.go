package tests

import (
	"os"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// strand leaves events in the stream that their senders count as sent and that
// delivery has not read. Unless they come again, the late order never ends.
func strand(f *flight, network *rig.Network) (mend func()) {
	f.s.AwaitSent() // once cut off, delivery cannot mark what it has sent
	mend = network.Cut(func(link rig.Link) bool { return toBroker(link) && link.Service == rig.Delivery })
	f.s.Place(f.late)
	f.s.Await(f.late.OrderID, "PaymentAuthorized")
	f.s.AwaitSent()
	return mend
}

func TestTheStreamIsDeleted(t *testing.T) {
	s, network := onNetwork(t, twoReplicas)
	f := takeOff(t, s)
	mend := strand(f, network)

	must(t, s.JetStream().DeleteStream(t.Context(), rig.StreamName))
	f.release()
	mend()
	f.awaitEnds()
	s.AwaitReady(1, rig.Services...)
	f.land()
}

func TestTheBrokersDataIsWiped(t *testing.T) {
	s, network := onNetwork(t, rig.Config{})
	f := takeOff(t, s)
	strand(f, network)

	dir := s.StopBroker()
	mend := network.Cut(toBroker)
	must(t, os.RemoveAll(dir))
	s.StartBroker()
	mend()
	// Nothing new is published yet, so the services must notice by themselves.
	s.Await(f.late.OrderID, "OrderCompleted")
	f.release()
	f.land()
}

func TestTheStreamIsRestoredFromAnOlderCopyAndCatchesUp(t *testing.T) {
	s, network := onNetwork(t, rig.Config{})
	f := takeOff(t, s)
	backup := t.TempDir()
	dir := s.StopBroker()
	mend := network.Cut(toBroker)
	must(t, os.CopyFS(backup, os.DirFS(dir)))
	s.StartBroker()
	mend()
	s.AwaitReady(0, rig.Services...)
	strand(f, network)
	lost := s.Stream()

	s.StopBroker()
	mend = network.Cut(toBroker)
	must(t, os.RemoveAll(dir))
	must(t, os.CopyFS(dir, os.DirFS(backup)))
	s.StartBroker()
	restored := s.Stream()
	if restored.State.LastSeq >= lost.State.LastSeq {
		t.Fatalf("the copy ends at %d and the stream did at %d, so nothing is lost", restored.State.LastSeq, lost.State.LastSeq)
	}
	sku, received := s.ID("sku"), int64(0)
	for ; s.Stream().State.LastSeq <= lost.State.LastSeq; received++ {
		s.Send(events.StockReceived{SKU: sku, Quantity: 1})
	}
	f.release()
	mend()
	f.land()
	equal(t, "stock received after the restore", s.Stock(sku).OnHand, received)
}

// A new consumer reads the stream from its start, the shop's inputs included.
func TestTheConsumersAreDeleted(t *testing.T) {
	t.Parallel()
	s := rig.Start(t, rig.Config{})
	f := takeOff(t, s)
	for _, name := range rig.Consumers {
		must(t, s.JetStream().DeleteConsumer(t.Context(), rig.StreamName, name))
	}
	f.release()
	s.Place(f.late)
	f.land()
}

func TestAFullStreamPushesBackAndDropsNothing(t *testing.T) {
	t.Parallel()
	s := rig.Start(t, rig.Config{})
	f := takeOff(t, s)
	s.Settle()
	s.AwaitSent()
	full := s.Stream()
	limit := func(bytes int64) {
		config := full.Config
		config.MaxBytes = bytes
		_, err := s.JetStream().UpdateStream(t.Context(), config)
		must(t, err)
	}

	limit(int64(full.State.Bytes))
	f.release()
	_, err := s.JetStream().PublishMsg(t.Context(), s.Structured(s.Envelope(events.OrderRequested{Order: f.late})))
	if err == nil {
		t.Fatal("the full stream took an order")
	}
	contains(t, "the answer to the shop", err.Error(), "maximum bytes exceeded")
	s.AwaitUnready(0, rig.Payment, rig.Delivery)
	equal(t, "messages", s.Stream().State.Msgs, full.State.Msgs)

	limit(-1)
	s.Place(f.late)
	f.land()
}

// The test takes each service's OrderCreated as a replica that is about to die
// would, and hands it back once the service has heard what came after it.
func TestLaterEventsComeFirst(t *testing.T) {
	t.Parallel()
	steps := []string{rig.Inventory, rig.Payment, rig.Delivery}
	for name, test := range map[string]struct {
		cancel    bool
		overtakes []string // by step
	}{
		"completed": {false, []string{"OrderCreated", "InventoryReserved", "PaymentAuthorized"}},
		"cancelled": {true, []string{"OrderCancelling", "OrderCancelling", "OrderCancelling"}},
	} {
		t.Run(name, func(t *testing.T) {
			s, network := onNetwork(t, rig.Config{Env: []string{"RONDO_REDELIVER_AFTER=" + rig.Patience.String()}})
			consumer := func(service string) jetstream.Consumer {
				c, err := s.JetStream().Consumer(t.Context(), rig.StreamName, service)
				must(t, err)
				return c
			}
			order := s.NewOrder()
			s.Settle()
			s.AwaitSent()
			mend := network.Cut(func(link rig.Link) bool { return toBroker(link) && link.Service != rig.Order })
			for _, service := range steps {
				s.Eventually(service+" to be gone", func() bool { return consumer(service).CachedInfo().NumWaiting == 0 })
			}
			s.Place(order)
			var taken []jetstream.Msg
			for _, service := range steps {
				m, err := consumer(service).Next(jetstream.FetchMaxWait(rig.Patience))
				must(t, err)
				equal(t, "taken from "+service, m.Subject(), events.OrderCreated{}.EventType())
				taken = append(taken, m)
			}
			if test.cancel {
				s.Cancel(order.OrderID)
			}

			mend()
			s.AwaitReady(0, steps...)
			for i, service := range steps {
				s.Await(order.OrderID, test.overtakes[i])
				s.AwaitSent()
				s.Eventually(service+" to handle all the rest", func() bool {
					info := consumer(service).CachedInfo()
					return info.NumPending == 0 && info.NumAckPending == 1
				})
				must(t, taken[i].Nak())
			}
			s.Settle()
			if test.cancel {
				s.Cancelled(order, events.ReasonRequested, "")
			} else {
				s.Completed(order)
			}
			s.Unharmed()
		})
	}
}
