package cli

import (
	"context"
	"net"

	"golang.org/x/sync/errgroup"

	"github.com/rondo-saga/rondo/internal/host"
	"github.com/rondo-saga/rondo/internal/sandbox"
	"github.com/rondo-saga/rondo/outbox"
	"github.com/rondo-saga/rondo/services/console"
	"github.com/rondo-saga/rondo/services/delivery"
	"github.com/rondo-saga/rondo/services/inventory"
	"github.com/rondo-saga/rondo/services/notification"
	"github.com/rondo-saga/rondo/services/order"
	"github.com/rondo-saga/rondo/services/payment"
)

func orderService(config order.Config) host.Service {
	return host.WithShopConsumer(host.Service{Name: "order", Run: func(ctx context.Context, node *outbox.Node) error {
		return order.Run(ctx, node, config)
	}})
}

func inventoryService(config inventory.Config) host.Service {
	return host.Service{Name: "inventory", Run: func(ctx context.Context, node *outbox.Node) error {
		return inventory.Run(ctx, node, config)
	}}
}

func paymentService(config payment.Config) host.Service {
	return host.Service{Name: "payment", Run: func(ctx context.Context, node *outbox.Node) error {
		return payment.Run(ctx, node, config)
	}}
}

func deliveryService(config delivery.Config) host.Service {
	return host.Service{Name: "delivery", Run: func(ctx context.Context, node *outbox.Node) error {
		return delivery.Run(ctx, node, config)
	}}
}

func notificationService(config notification.Config) host.Service {
	return host.Service{Name: "notification", Run: func(ctx context.Context, node *outbox.Node) error {
		return notification.Run(ctx, node, config)
	}}
}

func consoleService(config console.Config) host.Service {
	c := console.New(config)
	return host.Service{Name: "console", Run: c.Run, Pages: c}
}

// runSandbox serves providers until ctx ends. It closes them without waiting
// for the server, because that is what frees the requests that a fault holds.
// It receives no mail if smtp is nil.
func runSandbox(ctx context.Context, listener, smtp net.Listener, providers *sandbox.Sandbox) error {
	group, ctx := errgroup.WithContext(ctx)
	if smtp != nil {
		group.Go(func() error { return providers.ServeSMTP(ctx, smtp) })
	}
	group.Go(func() error {
		return host.Serve(ctx, listener, host.Monitored(providers))
	})
	group.Go(func() error {
		<-ctx.Done()
		return providers.Close()
	})
	return group.Wait()
}
