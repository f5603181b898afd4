package inputfile

import (
	"encoding/csv"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/rondo-saga/rondo/events"
)

// The columns that are read. Each is named after its field.
const (
	skuColumn      = "sku"
	quantityColumn = "quantity"
	onHandColumn   = "on_hand"
	versionColumn  = "expected_version"
)

// stockColumns lists, by type, the two columns that it needs and any it may have.
var stockColumns = map[string][]string{
	events.StockReceived{}.EventType(): {skuColumn, quantityColumn},
	events.StockCounted{}.EventType():  {skuColumn, onHandColumn, versionColumn},
}

// headings gives the column for a heading's letters and digits, in lower case.
var headings = map[string]string{
	"sku": skuColumn, "quantity": quantityColumn, "qty": quantityColumn,
	"onhand": onHandColumn, "expectedversion": versionColumn,
}

var sepLine = regexp.MustCompile(`(?i)^"?sep=([^"\n])"?[,;\t ]*\n`)

// A table is CSV that has been read up to the end of its header.
type table struct {
	*csv.Reader
	header []string // the column of each cell; "" for one that is not known
	line   int      // of the header
}

func (c *checker) readCSV(text string) {
	columns := stockColumns[c.Type]
	t, ok := c.findTable(text, columns[1])
	if !ok {
		return
	}
	for _, column := range columns {
		if i := slices.Index(t.header, column); i >= 0 && slices.Contains(t.header[i+1:], column) {
			c.faults.addf(t.line, "two columns are named %s; rename or delete one", column)
			return
		}
	}
	for {
		row, err := t.Read()
		if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			c.faults.addf(broken.StartLine, `a quotation mark is out of place or never closed; write a cell such as 12" pan as "12"" pan"`)
			continue
		}
		if err != nil {
			return
		}
		if trim(strings.Join(row, "")) != "" && !slices.Equal(columnsOf(row), t.header) {
			c.readRow(t, row, columns)
		}
	}
}

// findTable looks for the first row that names both sku and amount. The
// separator is the one under which there is such a row.
func (c *checker) findTable(text, amount string) (table, bool) {
	separators := ",;\t|"
	if stated := sepLine.FindStringSubmatch(text); stated != nil {
		separators = stated[1]
	}
	skuLine := 0
	for _, separator := range separators {
		r := csv.NewReader(strings.NewReader(text))
		r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, !unicode.IsSpace(separator)
		for {
			row, err := r.Read()
			if _, broken := errors.AsType[*csv.ParseError](err); broken {
				continue // a title need not be good CSV
			}
			if err != nil {
				break
			}
			if header := columnsOf(row); slices.Contains(header, skuColumn) {
				skuLine, _ = r.FieldPos(0)
				if slices.Contains(header, amount) {
					return table{r, header, skuLine}, true
				}
			}
		}
	}
	if skuLine > 0 {
		c.faults.addf(skuLine, "the header has no column %s; StockReceived adds a quantity, and StockCounted sets on_hand", amount)
	} else {
		c.faults.addf(1, "JSON must begin with { or [, with no comment or other text above it; as CSV, this has no header that names the columns sku and %s", amount)
	}
	return table{}, false
}

func columnsOf(row []string) []string {
	columns := make([]string, len(row))
	for i, cell := range row {
		columns[i] = headings[strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return unicode.ToLower(r)
			}
			return -1
		}, cell)]
	}
	return columns
}

// readRow hands a row on as JSON, so that it meets the same rules.
func (c *checker) readRow(t table, row, columns []string) {
	line, _ := t.FieldPos(0)
	if t.overflows(row, columns[1]) {
		c.faults.addf(line, "the row %.80q has %d cells, but the header has %d; write numbers without separators, and quote text that holds %q",
			strings.Join(row, string(t.Comma)), len(row), len(t.header), t.Comma)
		return
	}
	before := c.faults.Count
	fields := map[string]string{}
	for i, cell := range row[:min(len(row), len(t.header))] {
		column, cell := t.header[i], trim(cell)
		if cell == "" || !slices.Contains(columns, column) {
			continue
		}
		read := wholeNumber
		if column == skuColumn {
			read = sku
		}
		var err error
		if fields[column], err = read(cell); err != nil {
			c.faults.addf(line, "%s %.64q %v", column, cell, err)
		}
	}
	if c.faults.Count == before {
		raw, _ := json.Marshal(fields) // valid text always encodes
		c.checkBare(value{raw, line})
	}
}

var threeDigits = regexp.MustCompile(`^\d{3}$`)

// overflows reports whether a separator inside a value has split it. Spare
// cells that are empty are harmless, unless the amount looks like a split 1,234.
func (t table) overflows(row []string, amount string) bool {
	if len(row) <= len(t.header) {
		return false
	}
	afterAmount := row[slices.Index(t.header, amount)+1]
	return trim(strings.Join(row[len(t.header):], "")) != "" || t.Comma == ',' && threeDigits.MatchString(afterAmount)
}
