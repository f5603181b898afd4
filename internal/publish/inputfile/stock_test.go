package inputfile_test

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/japanese"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/internal/publish/inputfile"
	"github.com/rondo-saga/rondo/internal/testserver"
)

// outcome words what a file gives: each record as sku=amount, or the error. Warnings come apart.
func outcome(text string, options inputfile.Options) (result, warnings string) {
	options.Warn = func(line int, message string) { warnings += fmt.Sprintf("line %d: %s\n", line, message) }
	records, err := inputfile.Read(strings.NewReader(text), options)
	if err != nil {
		return err.Error(), warnings
	}
	var parts []string
	for _, r := range records {
		switch input := r.Input.(type) {
		case events.ShipmentReported:
			parts = append(parts, describeShipment(input))
		case events.StockCounted:
			if input.OnShelf != nil {
				parts = append(parts, fmt.Sprintf("%s=%d on the shelf", input.SKU, *input.OnShelf))
			} else {
				parts = append(parts, fmt.Sprintf("%s=%d", input.SKU, input.OnHand))
			}
		case events.StockReceived:
			parts = append(parts, fmt.Sprintf("%s=%d", input.SKU, input.Quantity))
		}
	}
	return strings.Join(parts, " "), warnings
}

func gives(t *testing.T, options inputfile.Options, text, want string, warnings ...string) {
	t.Helper()
	got, warned := outcome(text, options)
	if got != want || strings.Count(warned, "\n") != len(warnings) {
		t.Errorf("%.300q gave\n%s\n%swant %s and %d warnings", text, got, warned, want, len(warnings))
	}
	for _, warning := range warnings {
		if !strings.Contains(warned, warning) {
			t.Errorf("%.300q warned\n%swant %q", text, warned, warning)
		}
	}
}

func fails(t *testing.T, options inputfile.Options, text, want string) {
	t.Helper()
	if got, _ := outcome(text, options); !strings.HasPrefix(got, "line ") || !strings.Contains(got, want) {
		t.Errorf("%.300q gave\n%s\nwant a fault with %q", text, got, want)
	}
}

func TestLocationsAreAddedUp(t *testing.T) {
	gives(t, counted, "SKU,Location,On hand\nlamp,Depot,40\ncup,Depot,1\nlamp,Shop,3\n", "lamp=43 cup=1")
	gives(t, counted, "Warehouse;Bin;SKU;On hand\nA;1;lamp;40\nA;2;lamp;2\nB;1;lamp;1\n", "lamp=43")
	gives(t, received, "sku,quantity\nlamp,40\nlamp,3\n", "lamp=40 lamp=3")

	fails(t, counted, "sku,on_hand\nlamp,40\ncup,1\nlamp ,40\n", `line 4: sku "lamp" is counted on line 2 too`)
	fails(t, counted, "sku,location,on_hand\nlamp,Depot,40\nlamp,Shop,3\nlamp,shop,3\n", "line 4: sku \"lamp\" is counted on line 3 too")
	fails(t, counted, "sku,location,on_hand\nlamp,Depot,40\nlamp,,40\n", "on line 2 too")
	fails(t, counted, "sku,location,on_hand\nlamp,Depot,40\nlamp,Shop,-3\n", "line 3: on_hand must be from 0")
	fails(t, counted, "sku,location,on_hand\nlamp,Depot,1000000000000\nlamp,Shop,1\n", "on_hand must be from 0")
	fails(t, counted, "sku,location,on_hand,expected_version\nlamp,Depot,40,1\nlamp,Shop,3,2\n", "line 3: expected_version differs from line 2")
	fails(t, counted, "sku,location,stock\nlamp,Depot,\nlamp,Shop,3\n", "line 2: ")
}

func TestANumberThatACommaMayHaveSplitIsAFault(t *testing.T) {
	fails(t, received, "sku,quantity,note\ncup,5,fragile\ntea,1,200\n", `line 3: the row "tea,1,200" is ambiguous`)
	fails(t, received, "sku,quantity,note\ntea,1,200\n", "line 2: the row")
	fails(t, received, "sku,quantity,Hinweis\ntea,12,000.00\ncup,5,zerbrechlich\n", "line 2: the row")
	fails(t, received, "sku,quantity,x\ncup,5\ntea,1,200\n", "line 3: the row")
	fails(t, received, "sku,price,quantity,note\ntea,1,200,5\n", "line 2: the row")
	fails(t, received, "sku,name,quantity,note\ntea,Sencha, 2,5,green\n", "line 2: the row")

	gives(t, received, "sku,quantity,price\ntea,1,200\ncup,5,1500\npot,2,n/a\n", "tea=1 cup=5 pot=2")
	gives(t, received, "sku,quantity,price\ntea,1,200\n", "tea=1")
	gives(t, received, "sku,quantity,note\ntea,1,\"200\"\ncup,5,20\n101,250,7\n", "tea=1 cup=5 101=250")
	gives(t, received, "sku;quantity;note\ntea;1;200\n", "tea=1")
}

func TestWhatASpreadsheetPutsInTheSKUColumnIsAFault(t *testing.T) {
	for _, cell := range []string{
		"総計", "合　計", "计", "Ergebnis", "Gesamtergebnis", "Total général", "Totaal", "Итого:", "tea Ergebnis", "tea 集計", "Total (3 items)",
		"#BEZUG!", "#NV", "#¡VALOR!", "#¿NOMBRE?", "#N/D", "#Н/Д", "#SPILL!", "#スピル!", "Err:502", "=A2", "'004512", "’004512", "1-Mar", "a\tb", "3月1日",
	} {
		fails(t, received, "sku;quantity\ntea;120\n"+cell+";120\n", "line 3: sku")
	}
	gives(t, received, "sku,quantity\n#1042,1\n#RED,1\ntotal-care,1\nO'Neil,1\n時計,1\nMAR-01,1\n", "#1042=1 #RED=1 total-care=1 O'Neil=1 時計=1 MAR-01=1")
}

func TestShopsExportsAreRead(t *testing.T) {
	gives(t, counted, `Handle,Title,Option1 Name,Option1 Value,SKU,HS Code,COO,Location,Bin name,Incoming (not editable),Committed (not editable),Available (not editable),On hand (current),On hand (new)
lamp,Lamp,Title,Default Title,lamp,,,Depot,A-1,0,2,38,40,
lamp,Lamp,Title,Default Title,lamp,,,Shop,,0,0,3,3,
cup,Cup,Size,S,cup-s,,,Depot,,0,0,7,7,120
cup,Cup,Size,S,cup-s,,,Shop,,not stocked,not stocked,not stocked,not stocked,
card,Gift card,Title,Default Title,,,,Depot,,0,0,0,0,
`, "lamp=43 cup-s=120", `line 5: skipped: "cup-s" is not stocked`, "line 6: skipped: it has no SKU")

	const woo = `ID,Type,SKU,Name,Description,"In stock?",Stock,"Low stock amount",Parent
1,simple,tea,Tea,"Green,
and ""fresh""",1,12,100,
2,simple,ebook,Book,,1,,,
3,variable,shirt,Shirt,,1,8,,
4,variation,shirt-s,"Shirt - S",,1,parent,,shirt
`
	gives(t, counted, "\uFEFF"+woo, "tea=12 shirt=8", `line 4: skipped: "ebook" has no amount`, `line 6: skipped: "shirt-s"`)
	fails(t, received, woo, "StockCounted sets on_hand")

	eccube, err := japanese.ShiftJIS.NewEncoder().String("商品ID,商品名,商品コード,在庫数,在庫数無制限フラグ\r\n1,ソーダ表,ソ-01,100,0\r\n2,茶,tea,,1\r\n3,椀,cup,0,1\r\n")
	if err != nil {
		t.Fatal(err)
	}
	fails(t, counted, eccube, "--encoding")
	named := counted
	named.Encoding = japanese.ShiftJIS
	gives(t, named, eccube, "ソ-01=100", "line 3: skipped", "line 4: skipped")
	fails(t, named, "sku,on_hand\na\xff,1\n", "line 2: ")
	fails(t, named, "{\"sku\":\"a\xff\",\"on_hand\":1}", "line 1: ")
}

func TestColumnsCanBeNamed(t *testing.T) {
	named := counted
	named.SKUColumn, named.AmountColumn = "Artikel-Nr.", "bestand"
	gives(t, named, "SKU;Artikel Nr;On hand;Bestand\nx;tea;1;5\ny;cup;1;\n", "tea=5", "line 3: skipped")
	fails(t, named, "Artikel-Nr.;Menge\ntea;5\n", "no column bestand")
	fails(t, counted, "Artikel;Menge\ntea;5\n", "--sku-column")
	named.AmountColumn = named.SKUColumn
	fails(t, named, "Artikel-Nr.\n5\n", "one column")

	// A file that was read before is read as it was.
	gives(t, counted, "商品コード,sku,stock,on_hand\nx,tea,1,5\n", "tea=5")
	fails(t, counted, "sku,on_hand\ntea,\n", "line 2: on_hand is required")
	fails(t, counted, "sku,on_hand\ntea,5\n,5\n", "line 3: sku is required")
}

func TestAnUnusedColumnNeverFailsAFile(t *testing.T) {
	for _, cell := range []string{`12" pan`, `"Big" mug`, `"Big, red" mug`, `"open`, "caf\xe9", "a\x00b", "#REF!", `"` + strings.Repeat("a,\n", 500_000) + `"`} {
		gives(t, received, "name,sku,quantity,note\n"+cell+",tea,5,x\nx,cup,2,\"y\"\nx,pot,1,"+cell+"\n", "tea=5 cup=2 pot=1")
	}
	gives(t, received, "sku,quantity,note\ntea,5,red, large\n", "tea=5")
	gives(t, received, "sku,quantity,note,Note,location,location\ntea,5,,,,\n", "tea=5")
}

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (n int, _ error) {
	for n < len(p) {
		n += copy(p[n:], e)
	}
	return n, nil
}

func TestHugeInputIsRefusedQuickly(t *testing.T) {
	for name, c := range map[string]struct {
		in     io.Reader
		want   string
		maxMiB uint64
	}{
		"endless":        {endless(strings.Repeat("a,1\n", 1024)), "more than 64 MiB", 256},
		"commas":         {strings.NewReader(strings.Repeat(",", 10<<20)), "no header", 64},
		"commas, headed": {strings.NewReader("sku,quantity\n" + strings.Repeat(",\"\n\"", 2<<20)), "line 2: the row has more than 16384 cells", 64},
		"rows":           {strings.NewReader("sku,quantity\n" + strings.Repeat("a,1\n", 500_001)), "more than 500000 records", 64},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := inputfile.Read(c.in, received)
		runtime.ReadMemStats(&after)
		used := (after.TotalAlloc - before.TotalAlloc) >> 20
		tooMuch := used > c.maxMiB && !testserver.RaceDetector() // under which the compiler saves fewer allocations
		if err == nil || !strings.Contains(err.Error(), c.want) || tooMuch {
			t.Errorf("%s: got %.200v after allocating %d MiB", name, err, used)
		}
	}
}

func TestUnknownFieldsAreWarnedOf(t *testing.T) {
	odd := strings.NewReplacer(`"order_id":7`, `"order_id":7,"holdUntil":"2030-01-01T00:00:00Z","metadata":{"any":"x"}`, `"quantity":2`, `"quantity":2,"colour":1`).Replace(bareOrder)
	gives(t, ordered, bareOrder, "")
	gives(t, ordered, odd+"\n"+odd, "", `line 1: unknown field "holdUntil" is ignored; did you mean hold_until?`, `line 2: unknown field "items[].colour" is ignored`)
	gives(t, unnamed, strings.Replace(wholeEvent, `"sku"`, `"lot":1,"sku"`, 1), "tea=5", `unknown field "lot"`)
}

func TestASKUThatIsTypedInTwoWaysIsWarnedOf(t *testing.T) {
	for _, other := range []string{"Café", "cafe\u0301", "ｃａｆé", "café."} {
		gives(t, counted, "sku,location,on_hand\ncafé,A,40\n"+other+",B,3\n", "café=40 "+other+"=3", "on line 2, but is another SKU")
	}
}
