package outbox

import (
	"context"
	"time"
)

// An Intake keeps new work in the stream while the work in hand is finished.
// Without one, a service that is offered more than it can do begins everything
// and ends little.
type Intake struct {
	// Subjects are those of [Subjects.Hears] that bring new work. They have a consumer
	// of their own, <Service>-intake, so they keep their order only among themselves.
	Subjects []string
	// Room returns how many more of their messages to take. It is asked again when
	// that many have come. It must not stay at 0 because another service is down.
	Room func(context.Context) (int, error)
}

// askRoomEvery also gives the last messages the time to be committed, and so counted.
const askRoomEvery = 50 * time.Millisecond

// A gate lets an intake's messages through as there is room.
type gate struct {
	ask  func(context.Context) (int, error)
	room int
}

// pass waits for room, or for ctx to end: what was pulled is handled during a drain.
func (g *gate) pass(ctx context.Context) {
	for g.room <= 0 && ctx.Err() == nil {
		time.Sleep(askRoomEvery)
		asking, cancel := context.WithTimeout(ctx, databaseTimeout)
		room, err := g.ask(asking)
		cancel()
		if g.room = room; err != nil {
			g.room = maxBatch // the committer meets the outage too, and reports it
		}
	}
	g.room--
}
