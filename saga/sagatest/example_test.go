package sagatest_test

import (
	"fmt"

	"github.com/rondo-saga/rondo/saga"
	"github.com/rondo-saga/rondo/saga/sagatest"
)

// An event is about the one trip that these examples know.
type event string

func (e event) EventType() string { return "trip." + string(e) }

const (
	planned   event = "Planned"
	calledOff event = "CalledOff"
	abandoned event = "Abandoned"
)

type trip struct{ Asked, Booked, Off, Over bool }

// hotel is the world: what the hotel holds, and what the saga has said.
type hotel struct {
	Rooms     int
	Abandoned bool
}

// trips books a room, and frees it if the trip is called off. mayDrop says whether
// a booking that is still open can be dropped instead.
func trips(mayDrop func(saga.Progress) bool) saga.Rules[trip] {
	return saga.Rules[trip]{
		Hears: saga.Types(planned, calledOff),
		Calls: []saga.CallSpec{{Name: "book"}, {Name: "free", MustSucceed: true}},
		Decide: func(t *trip, in saga.Input) (fx saga.Effects) {
			if r, ok := in.Event.(saga.Result); ok {
				t.Booked = r.Call == "book"
			}
			t.Off = t.Off || in.Event == calledOff
			switch {
			case t.Over || in.Call.Name == "free":
			case t.Off && t.Booked:
				fx.Call = &saga.Call{Name: "free"}
			case t.Off && mayDrop(in.Call):
				t.Over, fx.DropCall = true, true
				fx.Publish(abandoned)
			case !t.Asked:
				t.Asked, fx.Call = true, &saga.Call{Name: "book"}
			}
			return fx
		},
	}
}

func rooms(h hotel, a saga.Attempt) []sagatest.Outcome[hotel] {
	if h.Rooms++; a.Call == "free" {
		h.Rooms = 0
	}
	return []sagatest.Outcome[hotel]{{World: h}}
}

func model(rules saga.Rules[trip], provider sagatest.Provider[hotel]) sagatest.Model[hotel] {
	return sagatest.Model[hotel]{
		Services: []sagatest.Participant[hotel]{sagatest.Service[trip, hotel]{Name: "trips", Rules: rules, Provider: provider}},
		Key:      func(saga.Event) string { return "rome" },
		Inputs:   []saga.Event{planned},
		Optional: []saga.Event{calledOff},
		Observe:  func(h *hotel, e saga.Event) { h.Abandoned = h.Abandoned || e == abandoned },
		Promises: []sagatest.Promise[hotel]{
			{Name: "one room at most", Holds: func(h hotel) bool { return h.Rooms <= 1 }},
			{Name: "an abandoned trip holds no room", Holds: func(h hotel) bool { return !h.Abandoned || h.Rooms == 0 }},
		},
		Ended: func(h hotel) bool { return h.Abandoned || h.Rooms == 1 },
	}
}

func untried(call saga.Progress) bool { return !call.Tried }

func idle(call saga.Progress) bool { return !call.InFlight }

// A booking may be dropped only if it was never tried. Dropping it between two tries leaves a room held.
func ExampleCheck() {
	_, err := sagatest.Check(model(trips(untried), sagatest.Provider[hotel]{Do: rooms}))
	fmt.Println(err)

	_, err = sagatest.Check(model(trips(idle), sagatest.Provider[hotel]{Do: rooms}))
	fmt.Println(err)
	// Output:
	// <nil>
	// broken: an abandoned trip holds no room
	//   1. trips rome: hears Planned, and asks for book
	//   2. trips rome: begins a try of book
	//   3. trips rome: hears CalledOff
	//   4. trips rome: book: done; the reply is lost → Abandoned
	// world: {Rooms:1 Abandoned:true}
}
