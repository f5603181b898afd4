//go:build !linux

package devstack

import "syscall"

// Only Linux can name a folder by its descriptor, or tie a child's life to its
// parent's.
const inheritedFolder = ""

func dieWithParent(*syscall.SysProcAttr) {}
