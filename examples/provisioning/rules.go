package main

import (
	"fmt"

	"github.com/rondo-saga/rondo/saga"
)

type state string

const (
	enabling  state = "enabling"
	active    state = "active"
	disabling state = "disabling"
	rejected  state = "rejected"
)

type account struct {
	State     state  `db:"state"`
	Region    string `db:"region"`
	Workspace string `db:"workspace"`
	Reason    string `db:"reason"` // why it is rejected, or will be
}

type book = saga.Rows[account]

// The calls to the vendor.
const (
	enable  = "enable"
	disable = "disable"
)

var heard = []saga.Event{AccountRequested{}, ReviewResolved{}}

var rules = saga.Rules[book]{
	Hears: saga.Types(heard...),
	Calls: []saga.CallSpec{
		// Nobody may give up on enable: a try without a reply may have made a workspace.
		{Name: enable},
		{Name: disable, Urgent: true, MustSucceed: true, ByHand: true},
	},
	Decide:   decide,
	Announce: announce,
}

func decide(accounts *book, in saga.Input) (fx saga.Effects) {
	a := accounts.Get(in.Key)
	switch e := in.Event.(type) {
	case AccountRequested:
		if a.State == "" { // the first request counts
			*a = account{State: enabling, Region: e.Region}
			fx.Publish(AccountCreated{})
			fx.Call = &saga.Call{Name: enable}
		}
	case saga.Result:
		switch {
		case e.Call == disable:
			return a.reject(a.Reason)
		case e.Refused:
			return a.reject("the vendor refused: " + e.Message)
		}
		return a.checkResidency(e.Ref, e.Detail)
	}
	return fx
}

// checkResidency cannot come sooner: the vendor chooses the region as it enables the workspace.
func (a *account) checkResidency(workspace, region string) (fx saga.Effects) {
	a.Workspace = workspace
	if region != a.Region {
		a.State, a.Reason = disabling, fmt.Sprintf("its workspace was in %s, not %s", region, a.Region)
		fx.Call = &saga.Call{Name: disable, Request: workspace}
		return fx
	}
	a.State = active
	fx.Publish(AccountActivated{Workspace: workspace})
	return fx
}

func (a *account) reject(reason string) (fx saga.Effects) {
	a.State, a.Reason = rejected, reason
	fx.Publish(AccountRejected{Reason: reason})
	return fx
}

func announce(_ *book, r saga.Review) []saga.Event {
	if r.Decision == "" {
		return []saga.Event{ReviewOpened{ReviewID: r.ID, Call: r.Call, Error: r.LastError}}
	}
	return []saga.Event{ReviewClosed{ReviewID: r.ID, Decision: r.Decision}}
}
