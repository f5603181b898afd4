// Package telemetry tests the metrics, alerts, traces and logs of real processes.
// It needs prometheus, promtool, prometheus-alertmanager and amtool on the path.
package telemetry
