//go:build !linux

package chaos

import "syscall"

// detached spares a child the terminal's Ctrl-C.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
