package outbox

import "context"

var ErrStaleAcks = errStaleAcks

// SendWith sweeps once, and runs between after the broker's acks and before the rows are marked.
func (n *Node) SendWith(ctx context.Context, between func()) error {
	rows, err := n.relay.claim(ctx)
	if err != nil {
		return err
	}
	receipts, err := n.relay.send(rows)
	if err != nil {
		return err
	}
	<-n.js.PublishAsyncComplete()
	between()
	return n.relay.settle(ctx, receipts)
}

// TurnOffFastPath leaves every event to the relay's sweep. Call it before Run.
func (n *Node) TurnOffFastPath() { n.relay.noFastPath = true }
