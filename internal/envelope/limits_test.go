package envelope_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/rondo-saga/rondo/internal/envelope"
)

func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "0" + strings.Repeat("}", depth)
}

func members(n int, value string) string {
	list := make([]string, n)
	for i := range list {
		list[i] = fmt.Sprintf(`"%x":%s`, i, value)
	}
	return strings.Join(list, ",")
}

func TestDepthIsLimitedInEveryPlace(t *testing.T) {
	for name, message := range map[string]func(value string) (nats.Header, string){
		"data":        func(v string) (nats.Header, string) { return nil, with(data, v) },
		"extension":   func(v string) (nats.Header, string) { return nil, withField(`"tree":` + v) },
		"binary mode": func(v string) (nats.Header, string) { return binary("a"), v },
		"base64": func(v string) (nats.Header, string) {
			return nil, with(`"data":`+data, `"data_base64":"`+base64.StdEncoding.EncodeToString([]byte(v))+`"`)
		},
	} {
		header, body := message(nested(envelope.MaxDepth))
		parse(t, header, body)
		header, body = message(nested(envelope.MaxDepth + 1))
		if _, err := envelope.Parse(subject, header, []byte(body)); !errors.Is(err, envelope.ErrTooDeep) {
			t.Errorf("%s: one level too many gave %v", name, err)
		}
	}
	parse(t, nil, with(data, `{"text":"`+strings.Repeat("[{", 1000)+`"}`))
}

func TestHugeMessagesCostLittleMemory(t *testing.T) {
	for name, c := range map[string]struct {
		header  nats.Header
		body    string
		refused bool
		mostKiB uint64
	}{
		"1 MiB":               {nil, with("𠮷", strings.Repeat("a", 1<<20)), true, 16},
		"1 MiB, binary":       {binary("a"), `{"a":"` + strings.Repeat("a", 1<<20) + `"}`, true, 16},
		"deep data":           {nil, with(data, nested(9000)), true, 4096},
		"deeper data":         {nil, with(data, nested(40_000)), true, 4096},
		"deep data, binary":   {binary("a"), nested(40_000), true, 64},
		"deep extension":      {nil, withField(`"tree":` + nested(9000)), true, 4096},
		"brackets alone":      {nil, withField(`"tree":` + strings.Repeat("[", 250_000)), true, 4096},
		"long array":          {nil, with(data, `{"a":[0`+strings.Repeat(",0", 120_000)+`]}`), false, 4096},
		"many keys in data":   {nil, with(data, "{"+members(28_000, "0")+"}"), false, 16384},
		"many extensions":     {nil, withField(members(25_000, `""`)), false, 16384},
		"long broken pointer": {nil, withField(`"` + strings.Repeat("a", 250_000) + `":[,]`), true, 4096},
	} {
		body := []byte(c.body)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		e, err := envelope.Parse(subject, c.header, body)
		if err == nil {
			_, err = envelope.Digest(e)
		}
		runtime.ReadMemStats(&after)

		used := (after.TotalAlloc - before.TotalAlloc) >> 10
		t.Logf("%s: %d KiB", name, used)
		if (err != nil) != c.refused || used > c.mostKiB || len(fmt.Sprint(err)) > 1000 {
			t.Errorf("%s: got %.1100v after allocating %d KiB; the limit is %d", name, err, used, c.mostKiB)
		}
	}
}
