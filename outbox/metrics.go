package outbox

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	batch        prometheus.Histogram
	published    prometheus.Counter
	deadLetters  prometheus.Counter
	streamLosses prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	with := promauto.With(registerer)
	return &metrics{
		batch: with.NewHistogram(prometheus.HistogramOpts{
			Name: "outbox_batch_messages", Help: "Messages in each committed transaction.",
			Buckets: prometheus.ExponentialBuckets(1, 4, 5),
		}),
		published: with.NewCounter(prometheus.CounterOpts{
			Name: "outbox_published_total", Help: "Events that the broker acknowledged.",
		}),
		streamLosses: with.NewCounter(prometheus.CounterOpts{
			Name: "outbox_stream_losses_total", Help: "Times that the stream was found to have lost events.",
		}),
		deadLetters: with.NewCounter(prometheus.CounterOpts{
			Name: "outbox_dead_letters_total", Help: "Messages stored as dead letters.",
		}),
	}
}
