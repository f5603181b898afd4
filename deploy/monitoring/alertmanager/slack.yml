# RONDO_ALERT_SECRET_FILE holds the URL of an incoming webhook.
route:
  receiver: slack
  group_by: [alertname] # a broker that is down stops every service
  group_wait: 10s

receivers:
  - name: slack
    slack_configs:
      - api_url_file: /run/secrets/receiver
        send_resolved: true
        text: "{{ range .Alerts }}{{ .Annotations.summary }}\n{{ end }}{{ .CommonAnnotations.runbook }}"
