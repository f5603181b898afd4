package outbox

// TurnOffFastPath leaves every event to the relay's sweep. Call it before Run.
func (n *Node) TurnOffFastPath() { n.relay.noFastPath = true }

// Queued returns how many messages wait behind the transaction that is running.
func (n *Node) Queued() int { return len(n.queue) }
