package devstack

import "syscall"

// inheritedFolder is how a child names the folder that it has as descriptor 3.
const inheritedFolder = "/proc/self/fd/3"

// dieWithParent makes PostgreSQL quit at once if this process is killed.
func dieWithParent(attr *syscall.SysProcAttr) {
	attr.Pdeathsig = syscall.SIGQUIT
}
