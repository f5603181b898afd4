package sagatest

import "github.com/rondo-saga/rondo/saga"

// Attempt returns a try of an instance's call, with which to test a [saga.Provider]
// by itself. Tries are numbered from 1, and all have the same idempotency key.
func Attempt(key string, call saga.Call, number int) saga.Attempt {
	return request{key, call.Name, string(encode(call.Request))}.attempt(number, false)
}
