package testserver

import (
	"runtime/debug"
	"slices"
)

// RaceDetector reports whether the tests, and so the programs that they build, run under the race detector.
func RaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
