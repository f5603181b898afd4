package outbox_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/outbox"
)

const postedType = "toy.event.post.Written"

func letter(text string) *nats.Msg { return raw(postedType, text, fmt.Sprintf(`{"text":%q}`, text)) }

// withIntake returns where to answer each time that the node asks for room.
func (r *rig) withIntake() (room chan<- int) {
	answers := make(chan int)
	r.diary.intake = outbox.Intake{Subjects: []string{postedType}, Room: func(ctx context.Context) (int, error) {
		select {
		case n := <-answers:
			return n, nil
		case <-ctx.Done():
			return 0, nil
		}
	}}
	return answers
}

func (r *rig) awaitNotes(want ...string) {
	r.Helper()
	r.await(fmt.Sprintf("exactly the notes %q", want), func() bool {
		return slices.Equal(r.column(`SELECT text FROM notes ORDER BY place`), want)
	})
}

func TestAnIntakeWaitsForRoomWhileOtherWorkGoesOn(t *testing.T) {
	r := newRig(t)
	room := r.withIntake()
	r.start()

	r.publish(letter("a"), letter("b"), letter("c"), letter("d"))
	r.awaitNotes("a") // the first message is what makes the node ask
	room <- 0
	r.send(note("in hand"))
	r.awaitNotes("a", "in hand")
	room <- 2
	r.awaitNotes("a", "in hand", "b", "c")
	room <- 1
	r.awaitNotes("a", "in hand", "b", "c", "d")
}

func TestADrainDoesNotWaitForRoom(t *testing.T) {
	r := newRig(t)
	room := r.withIntake()
	drain := r.start()
	r.publish(letter("a"), letter("b"))
	room <- 0
	drain()
	r.awaitNotes("a", "b")
}

func TestWhatAnIntakeOverhearsTakesNoRoom(t *testing.T) {
	r := newRig(t)
	r.withIntake() // which is never given any
	r.diary.overhears = []string{postedType}
	r.start()
	r.publish(letter("a"), letter("b"), letter("c"))
	r.awaitNotes("a", "b", "c")
}

func TestAnIntakePullsMoreAtOnceOnlyWhileItOverhears(t *testing.T) {
	for name, c := range map[string]struct {
		overhears []string
		delivered uint64
	}{"new work": {nil, 2 * 256}, "overheard": {[]string{postedType}, 256 + 2048}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.diary.overhears = c.overhears
			r.diary.intake = outbox.Intake{Subjects: []string{postedType}, Room: func(context.Context) (int, error) { return 5000, nil }}
			inSecondPull := make(chan struct{})
			r.diary.onDecode = func(text string) {
				if text == "300" {
					close(inSecondPull)
					<-t.Context().Done()
				}
			}
			node := r.open()
			for n := range 3000 {
				r.publish(letter(fmt.Sprint(n)))
			}
			r.run(node, r.diary)
			receive(t, inSecondPull)
			consumer, err := r.js.Consumer(t.Context(), "TOY", "diary-intake")
			r.must(err)
			r.await(fmt.Sprintf("exactly %d deliveries", c.delivered), func() bool {
				info, err := consumer.Info(t.Context())
				return err == nil && info.Delivered.Consumer == c.delivered
			})
		})
	}
}

func TestAnUnhurriedMessageNeedsNoCompany(t *testing.T) {
	r := newRig(t)
	r.diary.unhurried = []string{writtenType}
	r.start()
	r.send(note("alone"))
	r.awaitNotes("alone")
}
