package inputfile

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Half a character passes the parser, so that its field can be named.
var anyText = jsontext.AllowInvalidUTF8(true)

// readJSON reads a run of objects and arrays of objects, which covers one
// object, one array and JSON Lines alike.
func (c *checker) readJSON(text string) {
	lines := lineCounter{text: text, line: 1}
	for offset := 0; offset < len(text); {
		offset = c.readValues(&lines, offset)
	}
}

// readValues reads from an offset to the end or to broken JSON, and returns
// the offset from which to go on.
func (c *checker) readValues(lines *lineCounter, from int) (next int) {
	text := lines.text
	dec := jsontext.NewDecoder(strings.NewReader(text[from:]), anyText)
	for {
		start := len(text) - len(strings.TrimLeft(text[from+int(dec.InputOffset()):], " \t\n,"))
		var err error
		if kind, depth := dec.PeekKind(), dec.StackDepth(); kind == '[' && depth == 0 || kind == ']' {
			_, err = dec.ReadToken()
		} else {
			var raw jsontext.Value
			if raw, err = dec.ReadValue(); err == nil {
				c.check(value{raw, lines.at(start)})
			}
		}
		broken, ok := errors.AsType[*jsontext.SyntacticError](err)
		switch {
		case err == nil:
			continue
		case !ok:
			return len(text) // io.EOF: a string has no other way to fail
		}

		// The next record of JSON Lines can still be checked. The rest of an array cannot.
		next = len(text)
		if i := strings.Index(text[start:], "\n{"); i >= 0 && dec.StackDepth() == 0 {
			next = start + i + 1
		}
		at := from + int(broken.ByteOffset)
		if at >= next || errors.Is(broken, io.ErrUnexpectedEOF) {
			c.faults.addf(lines.at(min(start, len(text)-1)), "not valid JSON: it is cut short, or lacks a closing bracket")
		} else {
			c.faults.addf(lines.at(at), "not valid JSON%s: %v", near(broken.JSONPointer), broken.Err)
		}
		return next
	}
}

func near(pointer jsontext.Pointer) string {
	if name := pointer.LastToken(); strings.Trim(name, "0123456789") != "" {
		return " at " + name
	}
	return ""
}

// A lineCounter turns offsets into line numbers, in one pass if they rise.
type lineCounter struct {
	text         string
	offset, line int
}

func (l *lineCounter) at(offset int) int {
	if offset > l.offset {
		l.line += strings.Count(l.text[l.offset:offset], "\n")
		l.offset = offset
	}
	return l.line
}

var pathToPointer = strings.NewReplacer(".", "/", "[", "/", "]", "")

// lineOf returns the line of a field such as items[2].sku or, if that is
// missing, of the nearest value around it.
func (v value) lineOf(path string) int {
	target := jsontext.Pointer("/" + pathToPointer.Replace(path))
	dec := jsontext.NewDecoder(bytes.NewReader(v.raw), anyText)
	var nearest jsontext.Pointer
	var offset int64
	for {
		if _, err := dec.ReadToken(); err != nil {
			return v.line + bytes.Count(v.raw[:offset], []byte("\n"))
		}
		if here := dec.StackPointer(); len(here) > len(nearest) && here.Contains(target) {
			nearest, offset = here, dec.InputOffset()
		}
	}
}
