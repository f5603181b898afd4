//go:build !linux

package rig

import "syscall"

// dieWithParent has no way to ask for that outside Linux.
func dieWithParent() *syscall.SysProcAttr { return nil }
