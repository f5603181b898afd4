package telemetry

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rondo-saga/rondo/tests/internal/rig"
)

var placeholder = regexp.MustCompile(`\b[A-Z]{2,}\b`)

// followRunbook runs the entries' queries, and their commands as they are written.
// One that needs an id, or runs in a service's container, only has to be understood.
func followRunbook(t *testing.T, s *rig.Stack, runbook string) {
	for _, query := range find("`(SELECT [^`]+)`", runbook) {
		service := rig.Order
		switch {
		case strings.Contains(query, "FROM saga_states"):
			service = rig.Notification
		case strings.Contains(query, "FROM payments"):
			service = rig.Payment
		}
		s.Exec(service, query)
	}
	for _, command := range find("`rondo ([^`]+)`", runbook) {
		args := strings.Fields(placeholder.ReplaceAllString(command, "1"))
		if slices.Contains(args, "--all") && !slices.Contains(args, "--call") {
			t.Errorf("rondo %s would decide reviews that have another cause", command)
		}
		var result rig.Result
		if placeholder.MatchString(command) || slices.Contains([]string{"health", "webhooks", "dev"}, args[0]) {
			result = rig.Rondo(t, append(args, "--help")...)
		} else {
			result = s.Rondo(args[0], args[1:]...)
		}
		if result.Code != 0 {
			t.Errorf("rondo %s: %+v", command, result)
		}
	}
}
