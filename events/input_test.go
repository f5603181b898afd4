package events_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rondo-saga/rondo/events"
)

const orderRequested = "rondo.event.shop.OrderRequested"

const (
	teaLine = `{"sku":"tea","name":"Sencha","quantity":2,"unit_price":1200,"weight_grams":120}`

	// request has every field but total.
	request = `{"order_id":"1001","currency":"JPY",` +
		`"customer":{"id":"c-7","email":"hana@example.com","locale":"ja"},` +
		`"items":[` + teaLine + `],"adjustments":[{"label":"shipping","amount":500}],` +
		`"payment":{"method":"pm_1","customer":"cus_1"},` +
		`"shipping_address":{"name":"𠮷田 花子","line1":"千代田１−１","line2":"2F","city":"千代田区",` +
		`"region":"東京都","postal_code":"100-0001","country":"JP","phone":"03"},` +
		`"metadata":{"cart":"9"}}`
)

func requestedOrder() events.Order {
	return events.Order{
		OrderID: "1001", Currency: "JPY", Total: 2900,
		Customer:    events.Customer{ID: "c-7", Email: "hana@example.com", Locale: "ja"},
		Items:       []events.Item{{SKU: "tea", Name: "Sencha", Quantity: 2, UnitPrice: 1200, WeightGrams: 120}},
		Adjustments: []events.Adjustment{{Label: "shipping", Amount: 500}},
		Payment:     events.Payment{Method: "pm_1", Customer: "cus_1"},
		ShippingAddress: events.Address{
			Name: "𠮷田 花子", Line1: "千代田１−１", Line2: "2F", City: "千代田区",
			Region: "東京都", PostalCode: "100-0001", Country: "JP", Phone: "03",
		},
		Metadata: map[string]string{"cart": "9"},
	}
}

// edits are pairs of old and new text.
type edits []string

func (e edits) apply(tb testing.TB, data string) []byte {
	tb.Helper()
	for pair := range slices.Chunk(e, 2) {
		if strings.Count(data, pair[0]) != 1 {
			tb.Fatalf("%q must occur exactly once in %.500s", pair[0], data)
		}
		data = strings.Replace(data, pair[0], pair[1], 1)
	}
	return []byte(data)
}

func adding(member string) edits { return edits{`"currency"`, member + `,"currency"`} }

func repeated(element string, n int) string {
	return strings.Join(slices.Repeat([]string{element}, n), ",")
}

func invalid(tb testing.TB, eventType string, data []byte) *events.InvalidError {
	tb.Helper()
	event, err := events.Decode(eventType, data)
	fault, ok := errors.AsType[*events.InvalidError](err)
	if !ok || event != nil {
		tb.Fatalf("Decode gave a %T and %v, want only an InvalidError", event, err)
	}
	return fault
}

func wantOneFault(t *testing.T, got *events.InvalidError, field, message string) {
	t.Helper()
	if len(got.Errors) != 1 || got.Errors[0].Field != field || !strings.Contains(got.Errors[0].Message, message) {
		t.Errorf("got %v\nwant only %s … %s", got, field, message)
	}
}

func TestOrderAccepted(t *testing.T) {
	type order = events.Order
	same := func(*order) {}
	longID := strings.Repeat("𠮷", events.MaxIDLength)
	for name, tc := range map[string]struct {
		edits  edits
		change func(*order)
	}{
		"every field":     {nil, same},
		"integer id":      {edits{`"1001"`, `1001`}, same},
		"digit strings":   {edits{`:2,`, `:"2",`, `1200,`, `"01200",`, `120}`, `"120"}`, `500`, `"500"`}, same},
		"any letter case": {edits{`"JPY"`, `"jPy"`, `"JP"`, `"jp"`}, same},
		"matching total":  {adding(`"total":"2900"`), same},
		"null total":      {adding(`"total":null`), same},
		"unknown fields":  {adding(`"gift":{"a":[12.5,"\u0000\ud83d"]},"Total":1`), same},
		"white space":     {edits{`{"order_id":`, " \n{ \"order_id\" : ", `:[{"sku"`, ` : [ {"sku"`, `:2,`, ` : 2 , `}, same},
		"integers beyond int64 as ids": {edits{`"tea"`, `123456789012345678901234567890`, `"c-7"`, `7`}, func(o *order) {
			o.Items[0].SKU, o.Customer.ID = "123456789012345678901234567890", "7"
		}},
		"text kept as sent":     {edits{`"1001"`, `" #注文/7\n\\u0000"`}, func(o *order) { o.OrderID = " #注文/7\n\\u0000" }},
		"longest id":            {edits{`1001`, longID}, func(o *order) { o.OrderID = longID }},
		"country with no money": {edits{`"JP"`, `"AQ"`}, func(o *order) { o.ShippingAddress.Country = "AQ" }},
		"Kosovo":                {edits{`"JP"`, `"XK"`}, func(o *order) { o.ShippingAddress.Country = "XK" }},
		"null is absent": {edits{`"2F"`, `null`, `120}`, `null}`, `"9"`, `null`}, func(o *order) {
			o.ShippingAddress.Line2, o.Items[0].WeightGrams, o.Metadata = "", 0, nil
		}},
		"empty is absent": {edits{`{"label":"shipping","amount":500}`, ``, `"cart":"9"`, ``, `"cus_1"`, `""`}, func(o *order) {
			o.Adjustments, o.Total, o.Metadata, o.Payment.Customer = nil, 2400, nil, ""
		}},
		"discount": {edits{`500`, `"-500"`}, func(o *order) { o.Adjustments[0].Amount, o.Total = -500, 1900 }},
		"intent": {edits{`"method":"pm_1","customer":"cus_1"`, `"intent":"pi_1"`}, func(o *order) {
			o.Payment = events.Payment{Intent: "pi_1"}
		}},
		"free with a card": {edits{`500`, `-2400`}, func(o *order) { o.Adjustments[0].Amount, o.Total = -2400, 0 }},
		"free without payment": {edits{`500`, `-2400`, `"payment"`, `"x"`}, func(o *order) {
			o.Adjustments[0].Amount, o.Total, o.Payment = -2400, 0, events.Payment{}
		}},
		"most lines, of one SKU": {edits{teaLine, repeated(teaLine, events.MaxItems)}, func(o *order) {
			o.Items, o.Total = slices.Repeat(o.Items, events.MaxItems), 2_400_500
		}},
		"largest quantity and total": {edits{`:2,`, `:1000000,`, `1200,`, `1000000,`, `500`, `0`}, func(o *order) {
			o.Items[0].Quantity, o.Items[0].UnitPrice, o.Adjustments[0].Amount, o.Total = 1e6, 1e6, 0, 1e12
		}},
		"discounted to the largest total": {edits{`1200,`, `1000000000000,`, `500`, `-1000000000000`}, func(o *order) {
			o.Items[0].UnitPrice, o.Adjustments[0].Amount, o.Total = 1e12, -1e12, 1e12
		}},
	} {
		t.Run(name, func(t *testing.T) {
			want := events.OrderRequested{Order: requestedOrder()}
			tc.change(&want.Order)
			got, err := events.Decode(orderRequested, tc.edits.apply(t, request))
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, %v\nwant %+v", got, err, want)
			}
		})
	}
}

func TestOrderRefused(t *testing.T) {
	const (
		adjustment = `{"label":"shipping","amount":500}`
		dearest    = `{"sku":1,"quantity":1000000,"unit_price":1000000000000}`
		// 2^19 × 2^39, so that 64 lines add up to 0 in an int64.
		wrapping = `{"sku":1,"quantity":524288,"unit_price":549755813888}`
	)
	for _, tc := range []struct {
		edits          edits
		field, message string
	}{
		{edits{`"1001"`, `null`}, "order_id", "is required"},
		{edits{`"1001"`, `""`}, "order_id", "is required"},
		{edits{`"1001"`, `10.5`}, "order_id", "a string or an integer, not 10.5"},
		{edits{`"1001"`, `1e3`}, "order_id", "a string or an integer, not 1e3"},
		{edits{`"1001"`, `"a\u0000"`}, "order_id", "NUL"},
		{edits{`"1001"`, strings.Repeat("1", 129)}, "order_id", "at most 128 characters"},
		{edits{`tea`, strings.Repeat("茶", 129)}, "items[0].sku", "at most 128 characters"},
		{edits{`JPY`, `ABC`}, "currency", `ISO 4217 currency code such as JPY, not "ABC"`},
		{edits{`JPY`, `uſd`}, "currency", "ISO 4217"},
		{edits{`"JP"`, `"UK"`}, "shipping_address.country", "ISO 3166"},
		{edits{`"JP"`, `"JPN"`}, "shipping_address.country", "ISO 3166"},
		{edits{`"100-0001"`, `1000001`}, "shipping_address.postal_code", "a string, not 1000001"},
		{edits{`Sencha`, `Sencha \ud83c`}, "items[0].name", "valid Unicode"},
		{edits{`Sencha`, "Th\xe9"}, "items[0].name", "valid Unicode"},

		{edits{`1200,`, `12.50,`}, "items[0].unit_price", "minor units"},
		{edits{`1200,`, `12.00,`}, "items[0].unit_price", "minor units"},
		{edits{`1200,`, `1e3,`}, "items[0].unit_price", "minor units"},
		{edits{`1200,`, `"12.50",`}, "items[0].unit_price", "minor units"},
		{edits{`500`, `5.00`}, "adjustments[0].amount", "minor units"},
		{adding(`"total":2900.0`), "total", "minor units"},
		{edits{`1200,`, `-1,`}, "items[0].unit_price", "from 0 to 1000000000000, not -1"},
		{edits{`1200,`, `1000000000001,`}, "items[0].unit_price", "from 0 to"},
		{edits{`500`, `-9223372036854775809`}, "adjustments[0].amount", "from -1000000000000 to"},
		{edits{`:2,`, `:0,`}, "items[0].quantity", "from 1 to 1000000"},
		{edits{`:2,`, `:1000001,`}, "items[0].quantity", "from 1 to 1000000"},
		{edits{`:2,`, `:"２",`}, "items[0].quantity", "a whole number"},
		{edits{`:2,`, `:"+2",`}, "items[0].quantity", "a whole number"},
		{edits{`:2,`, `:"-",`}, "items[0].quantity", "a whole number"},
		{edits{`120}`, `-1}`}, "items[0].weight_grams", "from 0 to 1000000000"},
		{edits{`120}`, `1000000001}`}, "items[0].weight_grams", "from 0 to 1000000000"},

		{edits{teaLine, ``}, "items", "at least one"},
		{edits{`[` + teaLine + `]`, teaLine}, "items", "an array, not an object"},
		{edits{teaLine, teaLine + `,null`}, "items[1]", "an object, not null"},
		{edits{teaLine, repeated(teaLine, 1001)}, "items", "at most 1000"},
		{edits{adjustment, repeated(adjustment, 1001)}, "adjustments", "at most 1000"},

		{adding(`"total":2901`), "total", "is 2901, but items and adjustments add up to 2900"},
		{adding(`"total":0`), "total", "is 0, but"},
		{edits{`500`, `-2401`}, "total", "add up to -1"},
		{edits{`500`, `999999997601`}, "total", "at most 1000000000000"},
		{edits{teaLine, repeated(wrapping, 64)}, "total", "at most 1000000000000"},
		{edits{teaLine, repeated(dearest, 1000), adjustment, repeated(`{"label":"a","amount":-1000000000000}`, 1000)}, "total", "at most"},
		{edits{`"quantity":2,`, ``, `500`, `-100`}, "items[0].quantity", "is required"},

		{edits{`"payment"`, `"x"`}, "payment", "a method or an intent when"},
		{edits{`"method":"pm_1",`, ``}, "payment", "a method or an intent when"},
		{edits{`"customer":"cus_1"`, `"intent":"pi_1"`}, "payment", "not both"},
		{edits{`"method"`, `"intent"`, `500`, `-2400`}, "payment.intent", "when the total is 0"},

		{edits{`"9"`, `9`}, "metadata.cart", "a string, not 9"},
		{edits{`cart`, `c\u0000`}, "metadata", `key "c\x00" must not contain NUL`},
		{edits{`cart`, `c\ud83c`}, "metadata", "valid Unicode"},
		{adding(`"x":"` + strings.Repeat("a", events.MaxMessageBytes) + `"`), "data", "at most 262144 bytes"},
	} {
		t.Run(tc.field+" "+tc.message, func(t *testing.T) {
			got := invalid(t, orderRequested, tc.edits.apply(t, request))
			wantOneFault(t, got, tc.field, tc.message)
			wantID := "1001"
			if tc.field == "order_id" {
				wantID = ""
			}
			if got.OrderID != wantID {
				t.Errorf("OrderID = %q, want %q", got.OrderID, wantID)
			}
		})
	}
}

// TestEveryOrderField holds each field to the rules that all of them share.
func TestEveryOrderField(t *testing.T) {
	for _, tc := range []struct {
		path, start string // start is the member up to the first character of its value
		required    bool
	}{
		{"order_id", `"order_id":"`, true},
		{"currency", `"currency":"`, true},
		{"customer", `"customer":{`, true},
		{"customer.id", `"id":"`, true},
		{"customer.email", `"email":"`, false},
		{"customer.locale", `"locale":"`, false},
		{"items", `"items":[`, true},
		{"items[0].sku", `"sku":"`, true},
		{"items[0].name", `"name":"S`, false},
		{"items[0].quantity", `"quantity":2`, true},
		{"items[0].unit_price", `"unit_price":1`, true},
		{"items[0].weight_grams", `"weight_grams":1`, false},
		{"adjustments", `"adjustments":[`, false},
		{"adjustments[0].label", `"label":"`, true},
		{"adjustments[0].amount", `"amount":5`, true},
		{"payment.customer", `"customer":"`, false},
		{"shipping_address", `"shipping_address":{`, true},
		{"shipping_address.name", `"name":"𠮷`, true},
		{"shipping_address.line1", `"line1":"`, true},
		{"shipping_address.line2", `"line2":"`, false},
		{"shipping_address.city", `"city":"`, true},
		{"shipping_address.region", `"region":"`, false},
		{"shipping_address.postal_code", `"postal_code":"`, false},
		{"shipping_address.country", `"country":"`, true},
		{"shipping_address.phone", `"phone":"`, false},
		{"metadata", `"metadata":{`, false},
		{"metadata.cart", `"cart":"`, false},
	} {
		t.Run(tc.path, func(t *testing.T) {
			name, old, _ := strings.Cut(tc.start, ":")
			with := func(value string) []byte { // the old value moves to an unknown field
				return edits{tc.start, name + `:` + value + `,"cart2":` + old}.apply(t, request)
			}
			wantOneFault(t, invalid(t, orderRequested, with(`true`)), tc.path, "not true")
			if old[0] == '"' {
				wantOneFault(t, invalid(t, orderRequested, with(`"a\u0000"`)), tc.path, "NUL")
			}
			if tc.required {
				wantOneFault(t, invalid(t, orderRequested, with(`null`)), tc.path, "is required")
			} else if _, err := events.Decode(orderRequested, with(`null`)); err != nil {
				t.Errorf("null: %v", err)
			}
		})
	}
}

func TestAllFaultsAtOnce(t *testing.T) {
	got := invalid(t, orderRequested, edits{`JPY`, `YEN`, `:2,`, `:0,`, `"JP"`, `1`}.apply(t, request))
	const want = `invalid input: currency must be an ISO 4217 currency code such as JPY, not "YEN"; ` +
		`items[0].quantity must be from 1 to 1000000, not 0; shipping_address.country must be a string, not 1`
	if got.Error() != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestFaultsStaySmall(t *testing.T) {
	long := strings.Repeat("𠮷", 200)
	line := fmt.Sprintf(`{"sku":1,"quantity":"\u0000%s","unit_price":%s}`, long, strings.Repeat("9", 500))
	for name, tc := range map[string]struct {
		edits  edits
		faults int
	}{
		"values": {edits{teaLine, repeated(line, 100)}, events.MaxFieldErrors},
		"keys":   {edits{`"cart":"9"`, `"` + long + `":1,"\u0000` + long + `":"a"`}, 2},
	} {
		got := invalid(t, orderRequested, tc.edits.apply(t, request))
		if len(got.Errors) != tc.faults {
			t.Errorf("%s: %d faults, want %d", name, len(got.Errors), tc.faults)
		}
		for _, fault := range got.Errors {
			text := fault.Field + fault.Message
			if len(text) > 400 || !strings.Contains(text, "…") || strings.ContainsAny(text, string([]rune{0, utf8.RuneError})) {
				t.Errorf("%s: not cut short cleanly: %q", name, text)
			}
		}
	}
}
