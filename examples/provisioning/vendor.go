package main

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

// vendor plays the outside provider, in memory. It puts every workspace in the
// region eu, and answers a repeated idempotency key as it did the first time.
type vendor struct {
	mu         sync.Mutex
	workspaces []workspace
	replies    map[string]reply
	journal    []string // each request, and what came of it
	faults     faults
}

type faults struct {
	loseReplies bool // requests take effect, but the caller sees an error
	locked      bool // no workspace can be disabled
}

type workspace struct {
	ID, Account, Region string
	Enabled             bool
}

type reply struct {
	workspace workspace
	err       error
}

// A refusalError is the vendor's verdict that it has not acted, and will not.
type refusalError struct{ Code, Message string }

func (e *refusalError) Error() string { return e.Message }

var errReplyLost = errors.New("the reply was lost")

func newVendor() *vendor { return &vendor{replies: map[string]reply{}} }

// Enable makes a workspace for an account. Each new key makes another.
func (v *vendor) Enable(key, account string) (workspace, error) {
	return v.once(key, "enable a workspace for "+account, func() reply {
		w := workspace{ID: fmt.Sprintf("ws-%d", len(v.workspaces)+1), Account: account, Region: "eu", Enabled: true}
		v.workspaces = append(v.workspaces, w)
		return reply{workspace: w}
	})
}

// Disable turns a workspace off.
func (v *vendor) Disable(key, id string) (workspace, error) {
	return v.once(key, "disable "+id, func() reply {
		i := slices.IndexFunc(v.workspaces, func(w workspace) bool { return w.ID == id })
		switch {
		case i < 0:
			return reply{err: &refusalError{"not_found", "there is no such workspace"}}
		case v.faults.locked:
			return reply{err: &refusalError{"locked", "the workspace is locked"}}
		}
		v.workspaces[i].Enabled = false
		return reply{workspace: v.workspaces[i]}
	})
}

// Find returns an account's workspace.
func (v *vendor) Find(account string) (workspace, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	i := slices.IndexFunc(v.workspaces, func(w workspace) bool { return w.Account == account })
	if i < 0 {
		v.journal = append(v.journal, "look up "+account+": nothing")
		return workspace{}, false
	}
	v.journal = append(v.journal, fmt.Sprintf("look up %s: %s", account, v.workspaces[i]))
	return v.workspaces[i], true
}

func (v *vendor) once(key, request string, act func() reply) (workspace, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	r, known := v.replies[key]
	if !known {
		r = act()
		v.replies[key] = r
	}
	if v.faults.loseReplies {
		r = reply{err: errReplyLost}
	}
	outcome := r.workspace.String()
	if r.err != nil {
		outcome = r.err.Error()
	}
	v.journal = append(v.journal, request+": "+outcome)
	return r.workspace, r.err
}

func (v *vendor) setFaults(f faults) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.faults = f
}

// takeJournal returns the requests since it was last called.
func (v *vendor) takeJournal() (requests []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	requests, v.journal = v.journal, nil
	return requests
}

func (w workspace) String() string {
	if w.Enabled {
		return w.ID + " is enabled in " + w.Region
	}
	return w.ID + " is disabled"
}
