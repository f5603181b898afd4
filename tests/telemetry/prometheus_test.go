package telemetry

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// A prometheus is a real one, which scrapes a stack.
type prometheus struct {
	t       *testing.T
	address string
}

type series struct {
	Labels map[string]string `json:"metric"`
	Value  [2]any            `json:"value"`
}

// startPrometheus returns once every service has been scraped, since a rate needs a sample from before what it counts.
func startPrometheus(t *testing.T, s *rig.Stack, rules string) prometheus {
	var targets []string
	for _, service := range s.Services() {
		targets = append(targets, s.HTTPAddr(service, 0))
	}
	p, dir := prometheus{t, fmt.Sprint("127.0.0.1:", rig.Port(t))}, t.TempDir()
	config := filepath.Join(dir, "prometheus.yml")
	must(t, os.WriteFile(filepath.Join(dir, "alerts.yml"), []byte(rules), 0o600))
	must(t, os.WriteFile(config, fmt.Appendf(nil, `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [alerts.yml]
scrape_configs: [{job_name: rondo, static_configs: [{targets: ['%s']}]}]
`, strings.Join(targets, "', '")), 0o600))
	rig.Run(t, "prometheus", "--web.listen-address", p.address, "--storage.tsdb.path", filepath.Join(dir, "series"), "--config.file", config)
	s.Eventually("the first scrapes", func() bool { return len(p.query("up == 1")) == len(targets) })
	return p
}

func (p prometheus) query(query string) []series {
	var answer struct {
		Error string `json:"error"`
		Data  struct {
			Result []series `json:"result"`
		} `json:"data"`
	}
	getJSON(p.t, "http://"+p.address+"/api/v1/query?query="+url.QueryEscape(query), &answer)
	if answer.Error != "" {
		p.t.Fatalf("%s: %s", query, answer.Error)
	}
	return answer.Data.Result
}

// firing returns the names of the alerts that fire, sorted.
func (p prometheus) firing() (names []string) {
	for _, alert := range p.query(`group by (alertname) (ALERTS{alertstate="firing"})`) {
		names = append(names, alert.Labels["alertname"])
	}
	slices.Sort(names)
	return names
}

// getJSON leaves into as it is if the server is not up yet.
func getJSON(t *testing.T, address string, into any) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusServiceUnavailable {
		must(t, json.UnmarshalRead(response.Body, into))
	}
}
