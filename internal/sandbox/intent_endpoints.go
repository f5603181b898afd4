package sandbox

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bojanz/currency"
)

func (s *state) createIntent(c *call, f *form) {
	f.require("amount", "currency")
	api := paymentIntent{
		ID:            newID("pi"),
		Object:        "payment_intent",
		Status:        IntentRequiresPaymentMethod,
		Amount:        f.integer("amount", 0, 1, math.MaxInt64),
		Currency:      strings.ToLower(f.text("currency")),
		CaptureMethod: cmp.Or(f.oneOf("capture_method", "automatic", "automatic_async", "manual"), "automatic_async"),
		Customer:      f.text("customer"),
		Description:   f.take("description"),
		Metadata:      f.metadata(),
	}
	if !currency.IsValid(strings.ToUpper(api.Currency)) {
		f.reject("currency", "", "is not an ISO 4217 code")
	}
	if most := maxAmount(api.Currency); api.Amount > most {
		f.reject("amount", "amount_too_large", fmt.Sprintf("must be at most %d in this currency", most))
	}
	f.boolean("automatic_payment_methods[enabled]")
	f.oneOf("automatic_payment_methods[allow_redirects]", "always", "never")
	f.text("receipt_email")

	c.name, c.orderID = Prepare, api.Metadata["order_id"]
	if c.orderID == "" {
		// An intent without an order stands for one, under its own id.
		c.orderID = api.ID
		if first := s.keys[c.keyID()]; first != nil {
			c.orderID = first.OrderID
		}
	}
	api.PaymentMethod = s.readMethod(c, f)
	confirm, offSession := f.boolean("confirm"), readOffSession(f)
	if confirm {
		c.name = Authorize
		f.text("return_url")
	}
	switch {
	case offSession && !confirm:
		f.reject("off_session", "", "needs confirm=true")
	case api.PaymentMethod != "":
		api.Status = IntentRequiresConfirmation
	case confirm:
		f.reject("payment_method", "parameter_missing", "is required with confirm=true")
	}

	c.act = func() reply {
		if !confirm && s.verdict(c, Refuse) != "" {
			return missing(http.StatusBadRequest, "payment_method", "PaymentMethod", api.PaymentMethod)
		}
		api.Created = time.Now().Unix()
		in := &intent{API: api, OrderID: c.orderID}
		s.saveIntent(in)
		if confirm {
			return s.confirm(c, in, "", offSession)
		}
		return in.reply()
	}
}

// maxAmount is eight digits, but for a few currencies with small units.
func maxAmount(code string) int64 {
	switch code {
	case "idr":
		return 1e12 - 1
	case "cop":
		return 1e10 - 1
	case "inr":
		return 1e9 - 1
	}
	return 1e8 - 1
}

// readMethod reads payment_method and adds its faults to the call's order.
func (s *state) readMethod(c *call, f *form) string {
	method := f.text("payment_method")
	if faults, exists := methods[method]; exists {
		s.arm(c.orderID, method, faults)
	} else if method != "" {
		c.reject(missing(http.StatusBadRequest, "payment_method", "PaymentMethod", method))
	}
	return method
}

func readOffSession(f *form) bool {
	value := f.oneOf("off_session", "true", "false", "one_off", "recurring")
	return value != "" && value != "false"
}

// pathIntent names the call and finds its intent. If there is none, it rejects
// the call and returns nil.
func (s *state) pathIntent(c *call, name Call) *intent {
	c.name = name
	id := c.http.PathValue("id")
	in := s.intents.get(id)
	if in == nil {
		c.reject(missing(http.StatusNotFound, "intent", "payment_intent", id))
		return nil
	}
	c.orderID = in.OrderID
	return in
}

func (s *state) getIntent(c *call, _ *form) {
	c.act = s.pathIntent(c, Lookup).reply
}

func (s *state) confirmIntent(c *call, f *form) {
	in := s.pathIntent(c, Authorize)
	if in == nil {
		return
	}
	method, offSession := s.readMethod(c, f), readOffSession(f)
	f.text("return_url")
	c.act = func() reply { return s.confirm(c, in, method, offSession) }
}

func (s *state) captureIntent(c *call, f *form) {
	in := s.pathIntent(c, Capture)
	amount := f.integer("amount_to_capture", 0, 1, math.MaxInt64)
	c.act = func() reply { return s.capture(c, in, cmp.Or(amount, in.API.Amount)) }
}

func (s *state) cancelIntent(c *call, f *form) {
	in := s.pathIntent(c, Void)
	reason := f.oneOf("cancellation_reason", "abandoned", "duplicate", "fraudulent", "requested_by_customer")
	c.act = func() reply { return s.void(c, in, reason) }
}

func (s *state) listIntents(c *call, f *form) {
	c.name = Lookup
	page := newList[*paymentIntent](f)
	since := f.integer("created[gte]", 0, 0, math.MaxInt64)
	customer, after := f.text("customer"), f.text("starting_after")
	c.act = func() reply {
		rows := s.intents.rows
		if after != "" {
			i, ok := s.intents.index[after]
			if !ok {
				return missing(http.StatusBadRequest, "starting_after", "payment_intent", after)
			}
			rows = rows[:i]
		}
		for _, in := range slices.Backward(rows) {
			if customer != "" && in.API.Customer != customer {
				continue
			}
			if in.API.Created < since || !page.add(&in.API) {
				break
			}
			s.settle(s.order(in.OrderID))
		}
		return answer(http.StatusOK, page)
	}
}
