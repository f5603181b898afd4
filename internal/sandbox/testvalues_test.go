package sandbox_test

import (
	"testing"

	"github.com/rondo-saga/rondo/internal/sandbox"
)

func TestCaptureTestValues(t *testing.T) {
	b := start(t, "")
	b.expect(capture(b.checkout("fails", sandbox.MethodCaptureFails)), "402 card_declined")
	b.expectMoney("fails", held)

	id := b.checkout("lapsed", sandbox.MethodCaptureLapsed)
	b.expectMoney("lapsed", held)
	b.expect(capture(id), "400 payment_intent_unexpected_state")
	b.expect(get("/v1/payment_intents/"+id), "200 canceled")
	b.expectMoney("lapsed", nothing)
}

func TestRefundFailsAfterItSucceeded(t *testing.T) {
	b := start(t, "")
	id := b.checkout("1", sandbox.MethodRefundFail)
	b.expect(capture(id), "200 succeeded")
	b.expect(get("/v1/refunds/"+b.expect(refund(id), "200 succeeded").ID), "200 failed")
	b.expectMoney("1", captured)
}

func TestFirstReplyOfEachCallIsLost(t *testing.T) {
	b := start(t, "")
	twice := func(r request, want string) string {
		t.Helper()
		b.expect(r, "lost")
		return b.expect(r, want).ID
	}
	id := twice(prepare("1", sandbox.MethodLostReply), "200 requires_confirmation replayed")
	twice(authorize(id), "200 requires_capture replayed")
	twice(capture(id), "200 succeeded replayed")
	twice(refund(id), "200 succeeded replayed")
	twice(dispatch(twice(book("1", sandbox.PostalLostReply), "201 booked replayed")), "200 dispatched")
	b.expectMoney("1", refunded)

	twice(void(b.checkout("2", sandbox.MethodLostReply)), "200 canceled replayed")
	twice(cancel(twice(book("2", sandbox.PostalLostReply), "201 booked replayed")), "200 cancelled")
}

func TestSlowCallsWaitAndThenSucceed(t *testing.T) {
	t.Parallel()
	b := start(t, "")
	payment := b.background(b.ctx, prepare("1", sandbox.MethodSlow))
	b.expect(book("1", sandbox.PostalSlow), "201 booked")
	equal(t, "prepare", (<-payment).String(), "200 requires_confirmation")
	faults, err := b.Faults(b.ctx)
	b.must(err)
	delays := 0
	for _, f := range faults {
		if f.Kind == sandbox.Delay && f.Delay.String() == "3s" {
			delays += f.Fired
		}
	}
	equal(t, "delayed calls", delays, 2)
}

func TestProcessingEndsByItself(t *testing.T) {
	t.Parallel()
	b := start(t, "")
	b.expect(authorize(b.do(prepare("1", sandbox.MethodProcessing)).ID), "200 processing")
	b.await("1", func(r sandbox.Record) bool { return r.Money() == held })
}

func TestCompensationsFailUntilLifted(t *testing.T) {
	b := start(t, "")
	b.expect(book("0", sandbox.PostalOutOfArea), "422 out_of_area")
	authorised, paid := b.checkout("1", sandbox.MethodVoidFails), b.checkout("2", sandbox.MethodVoidFails)
	b.expect(capture(paid), "200 succeeded")
	one, two := b.do(book("1", sandbox.PostalCancelRefused)).ID, b.do(book("2", sandbox.PostalDispatchRefused)).ID
	for _, key := range []string{"a", "b"} {
		b.expect(void(authorised).withKey("void-"+key), "500")
		b.expect(refund(paid).withKey("refund-"+key), "500")
		b.expect(cancel(one), "409 cancel_refused")
		b.expect(dispatch(two), "409 dispatch_refused")
	}

	b.must(b.LiftOrder(b.ctx, "1"))
	b.expect(book("1", sandbox.PostalCancelRefused), "201 booked replayed") // must not bring the fault back
	b.expect(void(authorised).withKey("void-a"), "500 replayed")
	b.expect(void(authorised), "200 canceled")
	b.expect(cancel(one), "200 cancelled")
	b.expect(dispatch(two), "409 dispatch_refused")

	b.must(b.LiftOrder(b.ctx, "2"))
	b.expect(refund(paid), "200 succeeded")
	b.expect(dispatch(two), "200 dispatched")
	b.expectMoney("1", nothing)
	b.expectMoney("2", refunded)
}
