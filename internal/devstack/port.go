// Package devstack runs the servers that Rondo needs, privately and on the
// loopback interface, for development and tests: PostgreSQL as a child process
// and NATS inside this one.
package devstack

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"
)

const loopback = "127.0.0.1"

// ErrPortTaken means that another program listens on a port that was asked for.
var ErrPortTaken = errors.New("already in use")

// Listen listens on a loopback port, or on any free one if port is 0.
func Listen(port int) (net.Listener, error) {
	listener, err := net.Listen("tcp", address(port))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("port %d is %w", port, ErrPortTaken)
	}
	return listener, err
}

// probe returns port if it is free, or any free port if port is 0.
func probe(port int) (int, error) {
	listener, err := Listen(port)
	if err != nil {
		return 0, err
	}
	return portOf(listener.Addr()), listener.Close()
}

func portOf(addr net.Addr) int {
	return addr.(*net.TCPAddr).Port
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}
