package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"
)

// terminal is where a command reads and writes: results go to out, logs to err.
type terminal struct {
	in       io.Reader
	out, err io.Writer
}

// refuse ends a command whose answer is no.
func (t terminal) refuse(format string, args ...any) error {
	fmt.Fprintf(t.err, "rondo: "+format+"\n", args...)
	return exitStatus(exitRefused)
}

// outputFlags have no variable, since a script must be able to rely on what it asks for.
type outputFlags struct {
	JSON bool `name:"json" env:"-" help:"Write JSON, one value to a line."`
}

// isTerminal reports whether a person is at the other end of a reader or writer.
func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// A colour is the parameter of a terminal's "select graphic rendition".
type colour string

const (
	plain  colour = ""
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

// A palette colours text if it is true.
type palette bool

func paletteFor(w io.Writer) palette {
	return palette(isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

func (p palette) paint(c colour, text string) string {
	if !p || c == plain {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// steers reports whether r can move a cursor, begin an escape sequence or
// reorder the text around it.
func steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// printable makes outside text safe for one line of a terminal, by spelling out
// whatever steers one: a line break becomes \n, and an escape \x1b.
func printable(text string) string {
	return escapeSteering(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// writeJSON writes a value on one line that is safe for a terminal too. JSON
// itself lets C1 controls and bidi overrides through.
func writeJSON[Value any](w io.Writer, value Value) error {
	line, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, escapeSteering(string(line), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }))
	return err
}

// writeOpen lists what needs a person. It shows what could be read even if unread says that there is more.
func writeOpen[Item any](t terminal, flags outputFlags, noun string, open []Item, unread error, writeTable func() error) (err error) {
	switch {
	case len(open) == 0 && unread == nil:
		fmt.Fprintf(t.err, "No open %s.\n", noun)
	case flags.JSON:
		for _, item := range open {
			err = cmp.Or(err, writeJSON(t.out, item))
		}
	case len(open) > 0:
		err = writeTable()
	}
	if unread != nil {
		return fmt.Errorf("the list is incomplete: %w", unread)
	}
	return err
}

// escapeSteering also turns each byte that is not UTF-8 into U+FFFD.
func escapeSteering(text string, escape func(rune) string) string {
	var safe strings.Builder
	for _, r := range text {
		if steers(r) {
			safe.WriteString(escape(r))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
