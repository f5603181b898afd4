package cli

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/catalog"
	"github.com/rondo-saga/rondo/internal/terminal"
	"github.com/rondo-saga/rondo/internal/text"
	"github.com/rondo-saga/rondo/internal/words"
)

// gistLimit keeps an order of a thousand lines from filling the screen, in bytes.
const gistLimit = 400

// describe puts an event on one safe line: publisher, name and what matters most in it.
func describe(e events.Event) string {
	return caption(e.EventType(), words.Gist(e))
}

var eventPrefix = regexp.MustCompile(`^[^.]+\.event\.`)

func caption(eventType, detail string) string {
	publisher, name, _ := strings.Cut(eventPrefix.ReplaceAllString(eventType, ""), ".")
	heading := fmt.Sprintf("%-12s %s", terminal.Printable(publisher), terminal.Printable(name))
	return strings.TrimSpace(fmt.Sprintf("%-40s %s", heading, text.Clip(terminal.Printable(detail), gistLimit)))
}

var toneColours = map[catalog.Tone]colour{
	catalog.ToneInput: cyan, catalog.ToneSuccess: green, catalog.ToneRefusal: red, catalog.ToneUndoing: yellow, catalog.ToneSkipped: faint,
}
