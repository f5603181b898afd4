package telemetry

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/rondo-saga/rondo/tests/internal/rig"
)

const monitoring = "../../deploy/monitoring/"

// find returns the first group of each match, sorted, each once.
func find(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestRulesAndConfigurations(t *testing.T) {
	t.Parallel()
	rig.Output(t, "promtool", "check", "config", monitoring+"prometheus.yml")
	rig.Output(t, "promtool", "test", "rules", monitoring+"alerts_test.yml", monitoring+"causes_test.yml")
	for _, receiver := range []string{"none", "pagerduty", "slack"} {
		rig.Output(t, "amtool", "check-config", monitoring+"alertmanager/"+receiver+".yml")
	}
}

func TestRulesRunbookAndMetricsAgree(t *testing.T) {
	t.Parallel()
	rules, tests := read(t, monitoring+"alerts.yml"), read(t, monitoring+"alerts_test.yml")
	runbook := read(t, "../../docs/runbook.md")
	alerts := find(`- alert: (\w+)`, rules)
	for what, got := range map[string][]string{
		"the runbook's entries": find(`(?m)^## (Rondo\w+)`, runbook),
		"tested to fire":        find(`- alertname: (\w+)\s+eval_time: \w+\s+exp_alerts:\s+- `, tests),
		"tested to stay quiet":  find(`alertname: (\w+), eval_time: \w+, exp_alerts: \[\]`, tests),
	} {
		if len(got) == 0 || !slices.Equal(got, alerts) {
			t.Errorf("%s: %q\nthe alerts: %q", what, got, alerts)
		}
	}
	for _, rule := range strings.Split(rules, "- alert: ")[1:] {
		if name := strings.Fields(rule)[0]; !strings.Contains(rule, "runbook: docs/runbook.md#"+strings.ToLower(name)+"\n") {
			t.Errorf("%s does not point to its entry", name)
		}
	}

	// This stack has had no order, so what it exports is there before the first event.
	s := rig.Start(t, rig.Config{Mail: true, Gateway: true, Console: true})
	s.OnGateway("webhooks", "add", s.GatewayURL(0), "--events", "OrderCompleted")
	var page strings.Builder
	for _, service := range append([]string{rig.Gateway, rig.Notification}, rig.Services...) {
		for series := range s.Metrics(service, 0) {
			page.WriteString(series + "\n")
		}
	}
	exported := find(`(?m)^(rondo_\w+)`, page.String())
	for _, name := range find(`\b(rondo_(?:service|outbox|saga|order|mail|payment|inventory|reconcile|webhook)_\w+)`, runbook) {
		if !slices.Contains(exported, name) && !slices.Contains(exported, name+"_count") {
			t.Errorf("the docs name %s, which no service exports", name)
		}
	}
	for _, name := range find(`\b(rondo_\w+)`, rules) {
		if !slices.Contains(exported, name) {
			t.Errorf("the rules use %s, which no service exports", name)
		}
	}
	for _, name := range find(`(?m)^(rondo_\w+?)(?:_bucket|_sum|_count)?\{`, page.String()) {
		if !strings.Contains(runbook, "`"+name+"`") {
			t.Errorf("docs/runbook.md lacks %s", name)
		}
	}
	for _, selector := range find(`rondo_\w+\{(\w+=~?"[^"]+")\}`, rules) {
		label, values, _ := strings.Cut(strings.NewReplacer("~", "", `"`, "").Replace(selector), "=")
		for value := range strings.SplitSeq(values, "|") {
			if !strings.Contains(page.String(), fmt.Sprintf("%s=%q", label, value)) {
				t.Errorf("the rules ask for %s=%q, which no series has", label, value)
			}
		}
	}
	t.Run("the runbook's commands run", func(t *testing.T) { followRunbook(t, s.For(t), runbook) })
	t.Run("the dashboard's queries find data", func(t *testing.T) { queryDashboard(t, s.For(t)) })
}

// The shipped rules and Slack receiver run in real processes, and a server of the test's own stands for Slack.
func TestAFailedCompensationReachesTheReceiver(t *testing.T) {
	t.Parallel()
	s, dir := rig.Reviewing(t), t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	var told atomic.Pointer[string]
	slack := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message struct {
			Attachments []struct {
				Fallback string `json:"fallback"`
				Text     string `json:"text"`
			} `json:"attachments"`
		}
		if err := json.UnmarshalRead(r.Body, &message); err != nil {
			t.Error(err)
		}
		if text := fmt.Sprint(message); strings.Contains(text, "RondoCompensationFailed") {
			told.Store(&text)
		}
		fmt.Fprint(w, "ok")
	}))
	t.Cleanup(slack.Close)

	alertmanager, prometheus := fmt.Sprint("127.0.0.1:", rig.Port(t)), fmt.Sprint("127.0.0.1:", rig.Port(t))
	receiver := strings.NewReplacer("/run/secrets/receiver", write("secret", slack.URL+"\n"), "group_wait: 10s", "group_wait: 0s").
		Replace(read(t, monitoring+"alertmanager/slack.yml"))
	rig.Run(t, "prometheus-alertmanager", "--config.file", write("alertmanager.yml", receiver),
		"--storage.path", filepath.Join(dir, "silences"), "--web.listen-address", alertmanager, "--cluster.listen-address=",
	).AwaitOutput(t, "Listening on")
	write("alerts.yml", read(t, monitoring+"alerts.yml"))
	rig.Run(t, "prometheus", "--web.listen-address", prometheus, "--storage.tsdb.path", filepath.Join(dir, "series"),
		"--rules.alert.resend-delay=1s", "--config.file", write("prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 250ms}
rule_files: [alerts.yml]
alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}
scrape_configs: [{job_name: rondo, static_configs: [{targets: [%q]}]}]
`, alertmanager, s.HTTPAddr(rig.Payment, 0))))

	order, _ := doomed(s)
	s.Place(order)
	s.Await(order.OrderID, "PaymentCompensationFailed")
	s.Eventually("the alert", func() bool { return told.Load() != nil })
	if want := "payment cannot void for 1 order(s).\ndocs/runbook.md#rondocompensationfailed"; !strings.Contains(*told.Load(), want) {
		t.Errorf("the message %q lacks %q", *told.Load(), want)
	}
}
