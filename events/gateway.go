package events

// PaymentHinted says that Stripe has sent a webhook about a payment. It tells nothing
// of what has changed: payment reads the intent again, and publishes what is new.
type PaymentHinted struct {
	Intent string `json:"intent"`
	// OrderID is set if the object that Stripe sent names its order.
	OrderID string `json:"order_id,omitzero"`
	// Object is the kind of that object, such as "payment_intent", "refund" or "dispute".
	Object string `json:"object,omitzero"`
}

func init() { decoders[PaymentHinted{}.EventType()] = decodePaymentHinted }

// EventType implements [Event].
func (PaymentHinted) EventType() string { return "rondo.event.gateway.PaymentHinted" }

func decodePaymentHinted(data []byte) (Event, error) {
	decoded, err := decodeOwn(PaymentHinted{}, data)
	if err != nil {
		return nil, err
	}
	hint := decoded.(PaymentHinted)
	if err := checkID(hint.Intent); err != nil {
		return nil, named("intent", err)
	}
	if err := checkID(hint.OrderID); err != nil && hint.OrderID != "" {
		return nil, named("order_id", err)
	}
	return hint, nil
}

// AccessChanged says that an operator has changed one of the gateway's keys or webhooks.
// It is for the audit log, and holds no secret and no URL.
type AccessChanged struct {
	// Change is "add_key", "revoke_key", "add_webhook", "resend_webhook" or "remove_webhook".
	Change string `json:"change"`
	// Name is the key's name, or the webhook's number.
	Name string `json:"name"`
	// Detail is for people: a key's role, a webhook's events, or how many are sent again.
	Detail   string `json:"detail,omitzero"`
	Operator string `json:"operator,omitzero"`
	Note     string `json:"note,omitzero"`
}

func init() { registerOwn[AccessChanged]() }

// EventType implements [Event].
func (AccessChanged) EventType() string { return "rondo.event.gateway.AccessChanged" }
