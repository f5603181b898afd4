package main

import "testing"

func TestPostgresEndsWithAKilledDev(t *testing.T) {
	u := newUser(t, nil)
	dev := u.dev()
	dev.await(devReady)
	must(t, dev.cmd.Process.Kill())
	<-dev.exited

	eventually(t, "PostgreSQL has stopped", u.postgresStopped)
	u.dev().await(devReady)
}
