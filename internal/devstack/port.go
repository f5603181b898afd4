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
	"time"
)

const loopback = "127.0.0.1"

// ErrPortTaken means that another program listens on a port that was asked for.
var ErrPortTaken = errors.New("already in use")

// Listen listens on a loopback port, or on any free one if port is 0.
func Listen(port int) (net.Listener, error) {
	listener, err := net.Listen("tcp", address(port))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, portTaken(port)
	}
	return listener, err
}

func portTaken(port int) error {
	return fmt.Errorf("port %d is %w", port, ErrPortTaken)
}

func freePort() (int, error) {
	listener, err := Listen(0)
	if err != nil {
		return 0, err
	}
	return portOf(listener.Addr()), listener.Close()
}

// patiently repeats start for a moment while its port is taken. A port that we
// have just closed stays open in any child that is between fork and exec.
func patiently(start func() error) error {
	err := start()
	for tries := 1; errors.Is(err, ErrPortTaken) && tries < 10; tries++ {
		time.Sleep(100 * time.Millisecond)
		err = start()
	}
	return err
}

func portOf(addr net.Addr) int {
	return addr.(*net.TCPAddr).Port
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}
