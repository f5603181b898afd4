package outbox_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo-saga/rondo/outbox"
)

func TestAnEmptyMessageWithAStatusIsADeadLetter(t *testing.T) {
	r := newRig(t)
	const newWork = "toy.event.post.Written"
	r.diary.intake = outbox.Intake{Subjects: []string{newWork}, Room: func(context.Context) (int, error) { return 100, nil }}
	r.start()
	statuses := []string{"approved", "100", "400", "404", "408", "409", "423", "503"}
	for _, subject := range []string{writtenType, newWork} {
		for _, status := range statuses {
			r.publish(&nats.Msg{Subject: subject, Header: nats.Header{"Status": {status}, "Description": {"Consumer Deleted"}}})
		}
	}
	r.send(note("after them"))
	r.await("the dead letters", func() bool { return len(r.column(`SELECT id FROM outbox_dead_letters`)) == 2*len(statuses) })
	r.must(r.node.AwaitBacklog(t.Context()))
	r.expectNotes("after them")
}

func TestAMessageWithBrokenHeadersStopsNoStart(t *testing.T) {
	r := newRig(t)
	stop := r.run(r.open(), recaller{r.diary})
	r.send(note("before it"))
	r.expectNoted("before it")

	// The client library would not send this.
	conn, err := net.Dial("tcp", r.nats.ConnectedAddr())
	r.must(err)
	defer conn.Close()
	const header = "NATS/1.0\r\nno colon\r\n\r\n"
	_, err = fmt.Fprintf(conn, "CONNECT {\"headers\":true}\r\nHPUB %s %d %[2]d\r\n%s\r\n", writtenType, len(header), header)
	r.must(err)
	r.await("the dead letter", func() bool { return len(r.column(`SELECT id FROM outbox_dead_letters`)) == 1 })
	r.must(r.node.AwaitBacklog(t.Context()))
	stop()

	r.exec(`UPDATE outbox_restore SET read_to = 0`) // so that the start looks at the last messages
	r.run(r.open(), recaller{r.diary})
}

func TestAnOldAcknowledgementDoesNotReachTheNewConsumer(t *testing.T) {
	r := newRig(t)
	drain := r.start()
	r.publish(raw(writtenType, "old", `{"text":"hold"}`))
	receive(t, r.diary.held)

	// The replica is stopping, and still owes the acknowledgement of message 1.
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		drain()
	}()
	r.await("it to stop pulling", func() bool {
		consumer, err := r.js.Consumer(t.Context(), "TOY", "diary")
		return err == nil && consumer.CachedInfo().NumWaiting == 0 && r.node.Ready(t.Context()) != nil
	})
	// Another takes message 1 of a new stream, and has not dealt with it.
	config := r.stream().CachedInfo().Config
	r.must(r.js.DeleteStream(t.Context(), "TOY"))
	stream, err := r.js.CreateStream(t.Context(), config)
	r.must(err)
	consumer, err := stream.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "diary", AckWait: time.Hour})
	r.must(err)
	r.publish(note("new"), note("newer"))
	_, err = consumer.Next()
	r.must(err)
	second, err := consumer.Next()
	r.must(err)

	r.diary.release <- struct{}{}
	receive(t, drained)
	r.must(second.DoubleAck(t.Context())) // acknowledgements are taken in turn
	info, err := consumer.Info(t.Context())
	r.must(err)
	if info.NumAckPending != 1 {
		t.Errorf("%d messages await their acknowledgement, want the new stream's first", info.NumAckPending)
	}
}

func TestADrainDoesNotAskAboutEachLostMessage(t *testing.T) {
	r := newRig(t)
	drain := r.start()
	const lost = 200
	var messages []*nats.Msg
	for i := range lost {
		messages = append(messages, note(strconv.Itoa(i)))
	}
	r.queueUp(messages...)
	r.must(r.stream().Purge(t.Context()))
	questions, err := r.js.Conn().SubscribeSync("$JS.API.STREAM.MSG.GET.TOY")
	r.must(err)
	r.must(r.js.Conn().Flush())

	r.diary.release <- struct{}{}
	drain()
	r.must(r.js.Conn().Flush())
	asked, _, err := questions.Pending()
	r.must(err)
	if asked == 0 || asked >= lost {
		t.Errorf("the broker was asked about %d messages, want a few of the %d", asked, lost)
	}
}

func TestReadyTellsWhenTimersAreStopped(t *testing.T) {
	r := newRig(t)
	config := r.config()
	config.RedeliverAfter = time.Second
	node, err := outbox.Open(t.Context(), config)
	r.must(err)
	r.run(node, r.diary)
	_, err = r.js.PauseConsumer(t.Context(), "TOY", "diary", time.Now().Add(time.Hour))
	r.must(err)
	r.publish(note("unread"))

	waited := make(chan error, 1)
	go func() { waited <- node.AwaitBacklog(t.Context()) }()
	r.await("Ready to say so", func() bool { return strings.Contains(fmt.Sprint(node.Ready(t.Context())), "timers are stopped") })
	_, err = r.js.ResumeConsumer(t.Context(), "TOY", "diary")
	r.must(errors.Join(err, receive(t, waited), node.Ready(t.Context())))
	r.expectNotes("unread")
}
