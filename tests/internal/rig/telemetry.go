package rig

import (
	"io"
	"net/http"
	"strconv"
	"strings"
)

// Metrics scrapes one replica. The keys are series as the page spells them, labels included.
func (s *Stack) Metrics(service string, replica int) map[string]float64 {
	s.tb.Helper()
	request, err := http.NewRequestWithContext(s.tb.Context(), http.MethodGet, s.server(service, replica).url+"/metrics", nil)
	s.must(err)
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	s.must(err)
	if response.StatusCode != http.StatusOK {
		s.tb.Fatalf("the metrics of %s: %s\n%s", service, response.Status, page)
	}
	series := map[string]float64{}
	for line := range strings.Lines(string(page)) {
		if i := strings.LastIndexByte(line, ' '); line[0] != '#' {
			series[line[:i]], err = strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
			s.must(err)
		}
	}
	return series
}
