package rig

import "net/url"

// A Peer is a server that a service connects to.
type Peer string

// The peers of a service.
const (
	Postgres  Peer = "postgres"
	Broker    Peer = "broker"
	Providers Peer = "providers"
)

// A Link is one replica's way to one of its peers.
type Link struct {
	Service  string
	Replica  int
	Peer     Peer
	Upstream string // the peer's own host:port
}

// routed returns the URL that a replica is given for a peer.
func (c Config) routed(service string, replica int, peer Peer, direct string) (string, error) {
	if c.Route == nil {
		return direct, nil
	}
	address, err := url.Parse(direct)
	if err != nil {
		return "", err
	}
	address.Host = c.Route(Link{Service: service, Replica: replica, Peer: peer, Upstream: address.Host})
	return address.String(), nil
}
