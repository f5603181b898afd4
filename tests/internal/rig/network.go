package rig

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"
)

// A Network puts a proxy on every link to a database or the broker, so that a
// test can break it.
type Network struct {
	tb      testing.TB
	proxies map[Link]*toxiproxy.Proxy
}

// StartOnNetwork is [Start] for a stack whose links can be broken.
func StartOnNetwork(tb testing.TB, config Config) (*Stack, *Network) {
	tb.Helper()
	n := &Network{tb: tb, proxies: map[Link]*toxiproxy.Proxy{}}
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	config.Route = func(link Link) string {
		if link.Peer == Providers {
			return link.Upstream
		}
		proxy := toxiproxy.NewProxy(server, fmt.Sprint(link), fmt.Sprintf("127.0.0.1:%d", Port(tb)), link.Upstream)
		n.start(proxy)
		tb.Cleanup(proxy.Stop)
		n.proxies[link] = proxy
		return proxy.Listen
	}
	return Start(tb, config), n
}

// Cut closes the connections that the chosen links have, and refuses new ones
// until mend is called.
func (n *Network) Cut(chosen func(Link) bool) (mend func()) {
	var cut []*toxiproxy.Proxy
	for link, proxy := range n.proxies {
		if chosen(link) {
			proxy.Stop()
			cut = append(cut, proxy)
		}
	}
	return func() {
		n.tb.Helper()
		for _, proxy := range cut {
			n.start(proxy)
		}
	}
}

// Silence makes the chosen links swallow all that is sent, and close nothing.
// After mend, new connections work. The old ones stay dead, as after a failover.
func (n *Network) Silence(chosen func(Link) bool) (mend func()) {
	n.tb.Helper()
	var silences []*silence
	for link, proxy := range n.proxies {
		if !chosen(link) {
			continue
		}
		for _, direction := range []string{"upstream", "downstream"} {
			added, err := proxy.Toxics.AddToxicJson(strings.NewReader(`{"type": "lasting_silence", "stream": "` + direction + `"}`))
			n.must(err)
			toxic, _ := added.Toxic.(*silence)
			silences = append(silences, toxic)
		}
	}
	return func() {
		for _, toxic := range silences {
			toxic.over.Store(true)
		}
	}
}

// Toxiproxy's own timeout toxic closes its connections when it is removed, which
// would spare a client from noticing that they are dead.
type silence struct{ over atomic.Bool }

func init() { toxics.Register("lasting_silence", new(silence)) }

// Pipe runs once for each connection and direction.
func (s *silence) Pipe(stub *toxics.ToxicStub) {
	if s.over.Load() {
		new(toxics.NoopToxic).Pipe(stub)
	} else {
		new(toxics.TimeoutToxic).Pipe(stub)
	}
}

// start outwaits a child process, which holds a copy of a closed listener from
// its fork until its exec.
func (n *Network) start(proxy *toxiproxy.Proxy) {
	n.tb.Helper()
	n.must(poll(func() (bool, error) {
		err := proxy.Start()
		if errors.Is(err, syscall.EADDRINUSE) {
			return false, nil
		}
		return true, err
	}))
}

func (n *Network) must(err error) {
	n.tb.Helper()
	if err != nil {
		n.tb.Fatal(err)
	}
}
