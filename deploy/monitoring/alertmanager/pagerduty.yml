# RONDO_ALERT_SECRET_FILE holds the key of an Events API v2 integration.
route:
  receiver: pagerduty
  group_by: [alertname] # a broker that is down stops every service
  group_wait: 10s

receivers:
  - name: pagerduty
    pagerduty_configs:
      - routing_key_file: /run/secrets/receiver
        severity: "{{ .CommonLabels.severity }}"
        description: "{{ range .Alerts }}{{ .Annotations.summary }} {{ end }}"
        details: {runbook: "{{ .CommonAnnotations.runbook }}"}
