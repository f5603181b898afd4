package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/rondo-saga/rondo/internal/terminal"
)

// refuse ends a command whose answer is no.
func refuse(term terminal.Streams, format string, args ...any) error {
	fmt.Fprintf(term.Err, "rondo: "+format+"\n", args...)
	return exitStatus(exitRefused)
}

// outputFlags have no variable, since a script must be able to rely on what it asks for.
type outputFlags struct {
	JSON bool `name:"json" env:"-" help:"Write JSON, one value to a line."`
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
	return palette(terminal.Interactive(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

func (p palette) paint(c colour, text string) string {
	if !p || c == plain {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// writeList shows what could be read even if unread says that there is more.
func writeList[Item any](term terminal.Streams, flags outputFlags, noun string, items []Item, unread error, writeTable func() error) (err error) {
	switch {
	case len(items) == 0 && unread == nil:
		fmt.Fprintf(term.Err, "No %s.\n", noun)
	case flags.JSON:
		for _, item := range items {
			err = cmp.Or(err, terminal.WriteJSON(term.Out, item))
		}
	case len(items) > 0:
		err = writeTable()
	}
	if unread != nil {
		return fmt.Errorf("the list is incomplete: %w", unread)
	}
	return err
}
