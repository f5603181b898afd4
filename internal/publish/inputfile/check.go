package inputfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/envelope"
)

// source is that of every event made from bare data. It is part of their
// identity, so changing it would make every old file count again.
const source = "/rondo-publish"

// A checker turns the values in one input into records and faults.
type checker struct {
	Options
	records []Record
	faults  FaultsError

	copies map[[sha256.Size]byte]int // how often each piece of bare data has come
	owners map[identity]Record       // the first whole event under each id

	unknown map[string]bool                          // the fields that have been warned of
	fields  map[reflect.Type]map[string]reflect.Type // remembered by fieldsOf
}

type identity struct{ source, id string }

func newChecker(options Options) *checker {
	if options.Warn == nil {
		options.Warn = func(int, string) {}
	}
	return &checker{
		Options: options, copies: map[[sha256.Size]byte]int{}, owners: map[identity]Record{},
		unknown: map[string]bool{}, fields: map[reflect.Type]map[string]reflect.Type{},
	}
}

// A value is one record as JSON, and the line on which it begins.
type value struct {
	raw  jsontext.Value
	line int
}

// check takes a value that may be bare data or a whole CloudEvent.
func (c *checker) check(v value) {
	var outer struct {
		SpecVersion jsontext.Value `json:"specversion"`
		Type        jsontext.Value `json:"type"`
		Data        jsontext.Value `json:"data"`
	}
	switch {
	case v.raw.Kind() != '{' || json.Unmarshal(v.raw, &outer, anyText, namesChecked) != nil:
		c.faults.addf(v.line, "a record must be a JSON object, not %.40s", strings.Join(strings.Fields(fmt.Sprintf("%.1000s", v.raw)), " "))
	case outer.SpecVersion != nil || outer.Type != nil && outer.Data != nil:
		eventType, _ := jsontext.AppendUnquote(nil, outer.Type) // the envelope's reader reports a bad one
		c.checkWhole(v, string(eventType))
	case c.Type == "":
		c.faults.addf(v.line, "this is bare data, so the command needs its name: one of %s", strings.Join(names, ", "))
	case envelope.TooDeep(v.raw):
		c.faults.addf(v.line, "data %v", envelope.ErrTooDeep)
	default:
		if input, ok := c.checkBare(v); ok {
			c.warnOfUnknown(v, v.raw, dataType(input), "")
		}
	}
}

func (c *checker) checkBare(v value) (events.Keyed, bool) {
	input, ok := c.decode(v, c.Type, v.raw, "")
	if !ok {
		return nil, false
	}
	record, err := c.wrap(input)
	if err != nil {
		c.faults.addf(v.line, "%v", err)
		return nil, false
	}
	record.Line = v.line
	c.records = append(c.records, record)
	return input, true
}

// wrap puts bare data into an envelope. The id comes from what the data means
// and how often it has come before, so that it survives saving the file in
// another form or order, while two equal lines remain two events.
func (c *checker) wrap(input events.Keyed) (Record, error) {
	data, err := json.Marshal(input, json.Deterministic(true))
	if err != nil {
		return Record{}, err
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s", input.EventType(), data, c.Batch))
	c.copies[digest]++
	e, err := envelope.New(source, fmt.Sprintf("%x-%d", digest[:16], c.copies[digest]), input.Key(), input)
	if err != nil {
		return Record{}, err
	}
	if c.Sign != nil {
		c.Sign(&e)
	}
	record := Record{Input: input, ID: e.ID()}
	if record.Body, err = envelope.Marshal(e); err != nil {
		return Record{}, err
	}
	record.MessageID, err = envelope.MessageID(e)
	return record, err
}

func (c *checker) checkWhole(v value, eventType string) {
	body := v.raw.Clone()
	_ = body.Compact() // it has been read as JSON already
	e, err := envelope.Parse(eventType, nil, body)
	name, fromShop := strings.CutPrefix(eventType, shopPrefix)
	switch {
	case err != nil:
		c.faults.addf(v.line, "%v", err)
		return
	case !fromShop || !slices.Contains(names, name):
		c.faults.addf(v.lineOf("type"), "type must be %s and one of %s, not %.80q", shopPrefix, strings.Join(names, ", "), eventType)
		return
	case c.Type != "" && eventType != c.Type:
		c.faults.addf(v.lineOf("type"), "type is %s, not %s; leave the name out to send mixed events", eventType, c.Type)
		return
	case c.Batch != "":
		c.faults.addf(v.line, "a whole CloudEvent keeps its own id, so --batch cannot make it count again; give it a new id")
		return
	}
	input, ok := c.decode(v, eventType, e.Data(), "data.")
	if !ok {
		return
	}
	c.warnOfUnknown(v, e.Data(), dataType(input), "")
	record := Record{Line: v.line, Input: input, ID: e.ID(), Whole: true, Body: body}
	if record.MessageID, err = envelope.MessageID(e); err != nil {
		c.faults.addf(v.line, "%v", err)
		return
	}
	id := identity{e.Source(), e.ID()}
	if first, used := c.owners[id]; !used {
		c.owners[id] = record
	} else if first.MessageID != record.MessageID {
		c.faults.addf(v.lineOf("id"), "id %q is used on line %d for other data; each event needs its own", e.ID(), first.Line)
	}
	c.records = append(c.records, record)
}

// decode validates data, whose fields stand in v under prefix.
func (c *checker) decode(v value, eventType string, data []byte, prefix string) (events.Keyed, bool) {
	decoded, err := events.Decode(eventType, data)
	if invalid, ok := errors.AsType[*events.InvalidError](err); ok {
		for _, fault := range invalid.Errors {
			c.faults.addf(v.lineOf(prefix+fault.Field), "%s%s %s", prefix, fault.Field, fault.Message)
		}
	} else if err != nil {
		c.faults.addf(v.line, "%v", err)
	}
	if run, ok := decoded.(events.OfRun); ok {
		return RunInput{run}, true
	}
	input, ok := decoded.(events.Keyed)
	return input, ok
}
