// Package inputfile reads a shop's inputs from JSON, JSON Lines or CSV, and
// checks them by the rules that the services apply.
package inputfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/cloudevents/sdk-go/v2/event"
	"golang.org/x/text/encoding"

	"github.com/rondo-saga/rondo/events"
)

// A Record is one valid input, ready to be sent.
type Record struct {
	Line      int          // where it begins, counting from 1
	Input     events.Keyed // its data, normalised
	ID        string       // the CloudEvent's id
	Whole     bool         // it came as a CloudEvent, with an id of its own
	Body      []byte       // the CloudEvent in structured mode
	MessageID string       // its Nats-Msg-Id
}

// Options say how an input is to be read.
type Options struct {
	Type  string // from [TypeOf]; may be empty if there are only whole CloudEvents
	Batch string // goes into each id, so that the same data can count again
	// Sign, if set, adds who sends it to the envelope of each bare input.
	Sign func(*event.Event)

	// SKUColumn and AmountColumn, if set, are the headings of those two columns in CSV.
	SKUColumn, AmountColumn string
	// OnShelf makes the counts in CSV shelf counts, whatever their heading.
	OnShelf bool
	// Encoding is that of input with no byte order mark. Without it, that is UTF-8.
	Encoding encoding.Encoding
	// Warn, if set, is told of each row that is skipped, and of fields that are ignored.
	Warn func(line int, message string)
}

var opensAsJSON = regexp.MustCompile(`^\s*(\{|\[\s*[\[\]{"\d]|\[\s*$)`)

// Read returns every record in r, or none: if any is wrong, the error is a [*FaultsError].
func Read(r io.Reader, options Options) ([]Record, error) {
	text, err := readText(r, options.Encoding)
	if err != nil {
		return nil, err
	}
	c := newChecker(options)
	_, isStock := amountFields[options.Type]
	isJSON := opensAsJSON.MatchString(text)
	switch line := c.firstLineNotText(text); {
	case strings.TrimSpace(text) == "":
	case options.OnShelf && (isJSON || amountFields[options.Type] != onHandField):
		c.faults.addf(1, "--on-shelf is for CSV under the name StockCounted; in JSON, write on_shelf in place of on_hand")
	case isStock && !isJSON:
		c.readCSV(text) // of which only the cells that are read need be text
	case options.Type == shipmentType && !isJSON:
		c.readShipments(text)
	case line > 0:
		c.faults.addf(line, "this %s", c.notText())
	case isJSON:
		c.readJSON(text)
	default:
		c.faults.addf(1, "this is not a JSON object or array; CSV is read only under the name StockReceived or StockCounted, or ShipmentReported")
	}
	switch {
	case c.faults.Count > 0:
		return nil, &c.faults
	case len(c.records) == 0:
		return nil, errors.New("there are no records")
	}
	return c.records, nil
}

const shopPrefix = "rondo.event.shop."

var names = []string{
	"OrderRequested", "CancellationRequested", "StockReceived", "StockCounted",
	"PaymentReported", "HoldEnded", "RefundRequested", "ShipmentReported", "ReturnReceived",
	"RunRequested", "RunSignalled", "RunCancellationRequested",
}

// TypeOf returns the type of the shop input that has this name, in any letter
// case. The name may carry the type's earlier words, as in shop.StockCounted.
func TypeOf(name string) (string, error) {
	for _, known := range names {
		if strings.HasSuffix(strings.ToLower("."+shopPrefix+known), strings.ToLower("."+name)) {
			return shopPrefix + known, nil
		}
	}
	return "", fmt.Errorf("%.80q is not the name of an input; the names are %s", name, strings.Join(names, ", "))
}

// maxListed keeps a file that is wrong on every line from filling the screen.
const maxListed = 20

// FaultsError is what is wrong with an input.
type FaultsError struct {
	Listed []Fault // the first few
	Count  int
}

// A Fault is one thing to mend. Message begins with the field, if one is to blame.
type Fault struct {
	Line    int
	Message string
}

func (f *FaultsError) addf(line int, format string, args ...any) {
	f.Count++
	if len(f.Listed) < maxListed {
		f.Listed = append(f.Listed, Fault{line, fmt.Sprintf(format, args...)})
	}
}

func (f *FaultsError) Error() string {
	var lines []string
	for _, fault := range f.Listed {
		lines = append(lines, fmt.Sprintf("line %d: %s", fault.Line, fault.Message))
	}
	if more := f.Count - len(f.Listed); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}
