package outbox

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"
)

// gaugeTimeout is well inside Prometheus's 10 seconds for a scrape. Gauges are read side by side.
const gaugeTimeout = 2 * time.Second

// A Gauge is a figure that is read from the database or the broker at each scrape.
// Every replica reports the whole figure, so aggregate it with max.
type Gauge struct {
	Name, Help string
	Labels     []string
	// Read reports each series once, zeros too. It has two seconds. If it fails,
	// the gauge is absent from the scrape: a zero would say that all is well.
	Read func(ctx context.Context, report Report) error
}

// Report takes the value of one series, and one label value for each of [Gauge.Labels].
type Report func(value float64, labels ...string)

// Measure adds a gauge to [Config.Metrics], if there is one. It panics if the name is taken.
func (n *Node) Measure(g Gauge) {
	if n.cfg.Metrics != nil {
		n.cfg.Metrics.MustRegister(&gaugeCollector{
			Gauge: g, node: n, desc: prometheus.NewDesc(g.Name, g.Help, g.Labels, nil),
			failures: n.metrics.gaugeFailures.WithLabelValues(g.Name),
		})
	}
}

type gaugeCollector struct {
	Gauge
	node     *Node
	desc     *prometheus.Desc
	failures prometheus.Counter
	reading  singleflight.Group // however many scrape, a gauge takes one connection
}

func (c *gaugeCollector) Describe(out chan<- *prometheus.Desc) { out <- c.desc }

func (c *gaugeCollector) Collect(out chan<- prometheus.Metric) {
	read, _, _ := c.reading.Do("", func() (any, error) { return c.read(), nil })
	for _, series := range read.([]prometheus.Metric) {
		out <- series
	}
}

func (c *gaugeCollector) read() (series []prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), gaugeTimeout)
	defer cancel()
	err := c.Read(ctx, func(value float64, labels ...string) {
		series = append(series, prometheus.MustNewConstMetric(c.desc, prometheus.GaugeValue, value, labels...))
	})
	if err != nil {
		c.failures.Inc()
		c.node.log.Debug("a gauge cannot be read", "gauge", c.Name, "error", err) // the node reports an outage
		return nil
	}
	return series
}
