package chaos

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"
)

// A link is one replica's way to its database, the broker or its provider.
type link struct {
	*toxiproxy.Proxy
	directions []*valve
}

func newLink(t *testing.T, name, upstream string) *link {
	t.Helper()
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	l := &link{Proxy: toxiproxy.NewProxy(server, name, freeAddr(t), upstream)}
	for _, direction := range []string{"upstream", "downstream"} {
		toxic, err := l.Toxics.AddToxicJson(strings.NewReader(`{"type": "valve", "stream": "` + direction + `"}`))
		must(t, err)
		l.directions = append(l.directions, toxic.Toxic.(*valve))
	}
	must(t, l.Start())
	t.Cleanup(l.Stop)
	return l
}

func (l *link) setDelay(delay time.Duration) {
	for _, v := range l.directions {
		v.delay.Store(int64(delay))
	}
}

func (l *link) setBlackHole(on bool) {
	for _, v := range l.directions {
		v.blackHole.Store(on)
	}
}

// A valve is a toxic that stays in place and is switched. Toxiproxy's timeout
// toxic closes its connections when it is removed, which tells the client. Here
// a connection that has lost bytes stays open and silent until one end gives up.
type valve struct {
	delay     atomic.Int64
	blackHole atomic.Bool
}

func init() { toxics.Register("valve", new(valve)) }

func (*valve) GetBufferSize() int { return 256 }

func (v *valve) Pipe(stub *toxics.ToxicStub) {
	defer stub.Close()
	dead := false
	for chunk := range stub.Input {
		if dead = dead || v.blackHole.Load(); !dead {
			time.Sleep(time.Until(chunk.Timestamp.Add(time.Duration(v.delay.Load()))))
			stub.Output <- chunk
		}
	}
	for v.blackHole.Load() { // not even a close gets through
		time.Sleep(50 * time.Millisecond)
	}
}
