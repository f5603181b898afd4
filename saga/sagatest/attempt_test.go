package sagatest_test

import (
	"fmt"

	"github.com/rondo-saga/rondo/saga"
	"github.com/rondo-saga/rondo/saga/sagatest"
)

func ExampleAttempt() {
	call := saga.Call{Name: "book", Request: "a double room"}
	first, second := sagatest.Attempt("trip-1", call, 1), sagatest.Attempt("trip-1", call, 2)

	var room string
	err := second.Decode(&room)
	fmt.Println(second.Key, second.Call, second.Number, room, err)
	fmt.Println(first.IdempotencyKey() == second.IdempotencyKey())
	// Output:
	// trip-1 book 2 a double room <nil>
	// true
}
