# Alerts show in Alertmanager, and go no further.
route:
  receiver: nobody
  group_by: [alertname] # a broker that is down stops every service
  group_wait: 10s

receivers:
  - name: nobody
