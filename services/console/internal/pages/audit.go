package pages

import (
	"strconv"

	"github.com/google/uuid"

	"github.com/rondo-saga/rondo/internal/query"
	"github.com/rondo-saga/rondo/services/console/internal/store"
)

type auditView struct {
	list[store.Action]
	OwnOnly bool
}

func (s *Site) audit(v *visit) (page, error) {
	before, id, err := v.datedCursor()
	if err != nil {
		return page{}, err
	}
	beforeID, _ := uuid.Parse(id) // without one, the time alone places the page
	ownOnly := v.param("made") == "here"
	actions, err := s.store.Actions(v.Context(), ownOnly, before, beforeID)
	view := auditView{paged(v, actions, func(a store.Action) string { return dated(a.At, a.ID.String()) }), ownOnly}
	return page{template: "audit", Title: "Audit log", Section: "/audit", Live: true, Data: view}, err
}

type actionView struct {
	list[store.Item]
	Action store.Action
}

func (s *Site) action(v *visit) (page, error) {
	id, err := uuid.Parse(v.param("id"))
	if err != nil {
		return page{}, query.ErrNotFound
	}
	offset, _ := strconv.Atoi(v.param("after")) // the first page, if it is no number
	offset = max(offset, 0)
	action, items, err := s.store.Action(v.Context(), id, offset)
	view := actionView{paged(v, items, func(store.Item) string { return strconv.Itoa(offset + store.PageSize) }), action}
	return page{template: "action", Title: "Decision", Section: "/audit", Live: true, Data: view}, err
}
