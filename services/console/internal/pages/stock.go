package pages

import "github.com/rondo-saga/rondo/services/console/internal/store"

type stockView struct {
	list[store.Level]
	Prefix string
	Silent bool
}

func (s *Site) stock(v *visit) (page, error) {
	levels, silent, err := s.store.Stock(v.Context(), v.param("sku"), v.param("after"))
	view := stockView{paged(v, levels, func(l store.Level) string { return l.SKU }), v.param("sku"), silent}
	return page{template: "stock", Title: "Stock", Section: "/stock", Live: true, Data: view}, err
}
