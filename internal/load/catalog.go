// Package load makes up orders, offers them at a pace and times them. It is
// behind `rondo load` and the benchmark.
package load

import (
	"crypto/rand"
	mathrand "math/rand/v2"
	"strconv"
	"strings"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/sandbox"
)

// Stocked is how many units of each SKU a load starts with: more than it can sell.
const Stocked = events.MaxOnHand

const unitPrice = 120

// A Catalog numbers the orders and SKUs of one load, from 0.
type Catalog struct {
	Prefix      string // of every id and SKU
	SKUs, Lines int
}

// NewCatalog returns a catalog whose names no other load has.
func NewCatalog(skus, lines int) Catalog {
	return Catalog{Prefix: "load-" + strings.ToLower(rand.Text()[:8]) + "-", SKUs: skus, Lines: lines}
}

// SKU names the nth SKU.
func (c Catalog) SKU(n int) string { return c.Prefix + "sku-" + strconv.Itoa(n) }

// Order returns the nth order, the same one each time. Its lines repeat no SKU
// while there are enough. It has a test card, and no e-mail address.
func (c Catalog) Order(n int) events.Order {
	first := mathrand.New(mathrand.NewPCG(uint64(n), 0)).IntN(c.SKUs)
	items := make([]events.Item, c.Lines)
	for i := range items {
		items[i] = events.Item{SKU: c.SKU((first + i) % c.SKUs), Name: "Load test", Quantity: 1, UnitPrice: unitPrice, WeightGrams: 100}
	}
	return events.Order{
		OrderID:  c.Prefix + strconv.Itoa(n),
		Currency: "JPY",
		Customer: events.Customer{ID: c.Prefix + "customer"},
		Items:    items,
		Total:    int64(c.Lines) * unitPrice,
		Payment:  events.Payment{Method: sandbox.MethodVisa},
		ShippingAddress: events.Address{
			Name: "Load test", Line1: "Do not ship", City: "Nowhere", PostalCode: "999-9999", Country: "JP",
		},
	}
}

// number is the inverse of Order.
func (c Catalog) number(orderID string) (n int, ok bool) {
	digits, ours := strings.CutPrefix(orderID, c.Prefix)
	n, err := strconv.Atoi(digits)
	return n, ours && err == nil && n >= 0
}
