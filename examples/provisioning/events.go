package main

import (
	"errors"

	"github.com/rondo-saga/rondo/saga"
)

// The subject of every event is the account's name.
type (
	// AccountRequested asks for an account whose data must stay in Region.
	AccountRequested struct {
		Region string `json:"region"`
	}
	// AccountCreated says that the account exists, but cannot be used yet.
	AccountCreated struct{}
	// AccountActivated is the good ending.
	AccountActivated struct {
		Workspace string `json:"workspace"`
	}
	// AccountRejected is the other ending. No workspace is left enabled.
	AccountRejected struct {
		Reason string `json:"reason"`
	}

	// ReviewOpened asks an operator to look at a call.
	ReviewOpened struct {
		ReviewID string `json:"review_id"`
		Call     string `json:"call"`
		Error    string `json:"error"`
	}
	// ReviewResolved is the operator's answer. The library acts on it.
	ReviewResolved struct{ saga.Resolution }
	// ReviewClosed says that the call needs no operator any more.
	ReviewClosed struct {
		ReviewID string        `json:"review_id"`
		Decision saga.Decision `json:"decision"`
	}
)

func (AccountRequested) EventType() string { return "cloud.event.AccountRequested" }
func (AccountCreated) EventType() string   { return "cloud.event.AccountCreated" }
func (AccountActivated) EventType() string { return "cloud.event.AccountActivated" }
func (AccountRejected) EventType() string  { return "cloud.event.AccountRejected" }
func (ReviewOpened) EventType() string     { return "cloud.event.ReviewOpened" }
func (ReviewResolved) EventType() string   { return "cloud.event.ReviewResolved" }
func (ReviewClosed) EventType() string     { return "cloud.event.ReviewClosed" }

// Validate makes a dead letter of a request that no workspace could satisfy.
func (e AccountRequested) Validate() error {
	if e.Region == "" {
		return errors.New("region is required")
	}
	return nil
}
