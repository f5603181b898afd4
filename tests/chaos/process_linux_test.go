package chaos

import "syscall"

// detached spares a child the terminal's Ctrl-C, and ends it if the run is killed.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
