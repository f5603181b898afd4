package inventory

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/pull"
	"github.com/rondo-saga/rondo/internal/retry"
	"github.com/rondo-saga/rondo/internal/telemetry/redact"
	"github.com/rondo-saga/rondo/outbox"
)

// While the service works through an import, one replica reads the stream's counts and orders a second
// time, faster than they can be applied. The service's own consumer still brings each order in
// its turn, so a look that fails costs only time.

const (
	// importFrom is how many stock inputs in one batch make an import. Fewer hold nobody up.
	importFrom = 64
	// importEnds is how long after its last such batch an import is over. On a busy machine, one batch can take that long.
	importEnds = 3 * time.Second
	// lookEvery is how often a replica tries to begin a look, or asks whether to end it.
	lookEvery = 250 * time.Millisecond
	// maxLook bounds the figures that one look remembers, and so its memory.
	maxLook = 200_000
	// lookExpires is how long a replica that has died keeps the others from looking.
	lookExpires = 3 * time.Second
	aheadPage   = 128
)

// An importWatch tells from this replica's batches whether an import is under way.
type importWatch struct {
	lastBatch atomic.Pointer[time.Time]
	noted     chan struct{}
}

// note reports whether a batch is part of an import, or closely follows one.
func (w *importWatch) note(batch []outbox.Message) bool {
	var inputs int
	for _, m := range batch {
		switch m.Data.(type) {
		case events.StockCounted, events.StockReceived:
			inputs++
		}
	}
	if inputs >= importFrom {
		w.lastBatch.Store(new(time.Now()))
		select {
		case w.noted <- struct{}{}:
		default:
		}
	}
	return w.isUnderWay()
}

func (w *importWatch) isUnderWay() bool {
	last := w.lastBatch.Load()
	return last != nil && time.Since(*last) < importEnds
}

func lookAhead(node *outbox.Node, imports *importWatch) outbox.Worker {
	return func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-imports.noted:
			}
			if !imports.isUnderWay() {
				continue
			}
			if err := look(ctx, node, imports); !errors.Is(err, errImportOver) && ctx.Err() == nil {
				node.Config().Logger.Debug("this replica does not look ahead of the import", "error", redact.Error(err))
				_ = retry.Sleep(ctx, lookEvery)
			}
		}
	}
}

var (
	errImportOver = errors.New("the import is over")
	errTooFar     = errors.New("the backlog is too long to look through")
	errGap        = errors.New("a message was missed")
)

// look offers the rules each order that the service has yet to deal with, until the import is over.
func look(ctx context.Context, node *outbox.Node, imports *importWatch) error {
	stream, err := claimLook(ctx, node)
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = stream.DeleteConsumer(ctx, catalog.InventoryAhead) // or else it expires
	}()
	messages, err := pull.Open(node.Config().NATS, catalog.Stream, catalog.InventoryAhead)
	if err != nil {
		return err
	}
	defer messages.Close()
	messages.Skimming = true

	orders := make(chan outbox.Message, aheadPage)
	group, looking := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(orders)
		return findOrders(looking, messages, orders)
	})
	group.Go(func() error {
		for first := range orders {
			page := []outbox.Message{first}
			for len(orders) > 0 && len(page) < aheadPage {
				page = append(page, <-orders)
			}
			_ = node.Nominate(page...) // one that fails has its turn
		}
		return nil
	})
	group.Go(func() error {
		for imports.isUnderWay() {
			if err := retry.Sleep(looking, lookEvery); err != nil {
				return err
			}
		}
		return errImportOver
	})
	return group.Wait()
}

// claimLook creates the consumer to look with. It begins at the first message that some replica
// has yet to deal with. The broker refuses it while another replica has one.
func claimLook(ctx context.Context, node *outbox.Node) (jetstream.Stream, error) {
	js, err := jetstream.New(node.Config().NATS)
	if err != nil {
		return nil, err
	}
	stream, err := js.Stream(ctx, catalog.Stream)
	if err != nil {
		return nil, err
	}
	own, err := stream.Consumer(ctx, node.Config().Service)
	if err != nil {
		return nil, err
	}
	if own.CachedInfo().NumPending > maxLook/2 {
		return nil, errTooFar
	}
	_, err = stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		Name: catalog.InventoryAhead, Description: rand.Text(), // an equal one would pass for a repeat
		FilterSubjects: []string{events.StockCounted{}.EventType(), events.OrderCreated{}.EventType()},
		DeliverPolicy:  jetstream.DeliverByStartSequencePolicy, OptStartSeq: own.CachedInfo().AckFloor.Stream + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: lookExpires,
	})
	return stream, err
}

// findOrders ends at a gap, since the message that it has missed may be a count.
func findOrders(ctx context.Context, messages *pull.Reader, orders chan<- outbox.Message) error {
	seen := newPreview()
	for delivered := uint64(1); seen.size() < maxLook; delivered++ {
		m, err := messages.Next(ctx)
		if err != nil {
			return err
		}
		if place, err := m.Metadata(); err != nil || place.Sequence.Consumer != delivered {
			return errGap
		}
		if order, isOrder := seen.read(m); isOrder {
			orders <- order
		}
	}
	return errTooFar
}
