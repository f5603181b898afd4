package rig

import "syscall"

// dieWithParent keeps a test run that times out from leaving processes behind.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
