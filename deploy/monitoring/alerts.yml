# Each alert has an entry in docs/runbook.md and a test in alerts_test.yml. causes_test.yml tests them together.
#
# One cause fires one alert. So a rule ends with `unless` the alert that already tells of its
# cause, and waits longer than that one does. Orders are stuck after 7 minutes and have stopped
# after 15, so the warnings that can lie behind those wait for 10 or 20.
# A warning never holds back a critical alert.
#
# Every replica reports the whole of a gauge that is read from a database or the
# broker, hence max. Such a gauge is absent while it cannot be read, and
# last_over_time keeps a restart from resolving its alert.
groups:
  - name: rondo-services
    rules:
      # The saga needs four services. Any other is missed for a day after it was last seen.
      - alert: RondoServiceDown
        expr: |
          absent(rondo_service_ready{service="order"})
          or absent(rondo_service_ready{service="inventory"})
          or absent(rondo_service_ready{service="payment"})
          or absent(rondo_service_ready{service="delivery"})
          or (group by (service) (last_over_time(rondo_service_ready[1d])) unless on (service) rondo_service_ready)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.service }} answers."
          runbook: docs/runbook.md#rondoservicedown

      - alert: RondoServiceNotReady
        expr: max by (service) (rondo_service_ready) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.service }} is ready."
          runbook: docs/runbook.md#rondoservicenotready

      - record: rondo:service_out
        expr: group by (service) (ALERTS{alertstate="firing", alertname=~"RondoServiceDown|RondoServiceNotReady"})

      - record: rondo:saga_out
        expr: group(rondo:service_out{service=~"order|inventory|payment|delivery"})

      - alert: RondoReplicaUnhealthy
        expr: max by (service, instance) (up{job="rondo"} == 0 or rondo_service_ready == 0) unless on (service) rondo:service_out
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is down or not ready."
          runbook: docs/runbook.md#rondoreplicaunhealthy

      - alert: RondoGaugeUnreadable
        expr: |
          sum by (service, gauge) (increase(rondo_outbox_gauge_failures_total[3m])) > 0
          and on (service) max by (service) (rondo_service_ready) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} cannot read {{ $labels.gauge }}, so its alert is blind."
          runbook: docs/runbook.md#rondogaugeunreadable

  - name: rondo-orders
    rules:
      # The tries have already run out, or the provider has refused, so there is nothing to wait for.
      - alert: RondoCompensationFailed
        expr: max by (service, call) (last_over_time(rondo_saga_open_reviews{call=~"void|refund|cancel"}[1m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} cannot {{ $labels.call }} for {{ $value }} order(s)."
          runbook: docs/runbook.md#rondocompensationfailed

      - alert: RondoOrdersStuck
        expr: |
          (max by (status) (last_over_time(rondo_order_stuck_orders{status!="cancelling"}[1m]))
            or (max by (status) (last_over_time(rondo_order_stuck_orders{status="cancelling"}[1m]))
              unless on () ALERTS{alertstate="firing", alertname="RondoCompensationFailed"})) > 0
          unless on () rondo:saga_out
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} {{ $labels.status }} order(s) make no progress."
          runbook: docs/runbook.md#rondoordersstuck

      # Somebody has been paged because orders stand still.
      - record: rondo:orders_waiting
        expr: group(rondo:saga_out or ALERTS{alertstate="firing", alertname="RondoOrdersStuck"})

      - alert: RondoReviewOpen
        expr: |
          max by (service, call) (last_over_time(rondo_saga_open_reviews{call!~"void|refund|cancel"}[1m])) > 0
          unless on () rondo:orders_waiting
          unless on (service) ALERTS{alertstate="firing", alertname="RondoProviderFailing"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} has {{ $value }} review(s) of {{ $labels.call }} open."
          runbook: docs/runbook.md#rondoreviewopen

      # No fault, but a low balance needs a person. An undone order stays open meanwhile, so its refund
      # is told after an hour, and becomes a review after three days. Any other has a day to settle.
      - alert: RondoRefundPending
        expr: |
          group by (service) (last_over_time(rondo_payment_pending_refund_age_seconds[1m]) > 86400
            or (last_over_time(rondo_saga_pending_calls{call="refund"}[1m]) > 0
              unless on (call) ALERTS{alertstate="firing", alertname="RondoCompensationFailed"}))
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A customer waits for a refund that is pending at Stripe.
          runbook: docs/runbook.md#rondorefundpending

      # Orders that an outage has held up are cancelled as it ends, which is no news.
      - alert: RondoDeadlinesMissed
        expr: |
          sum(increase(rondo_order_outcomes_total{reason="deadline"}[15m])) > 0
          unless on () last_over_time(rondo:orders_waiting[20m])
          unless on () last_over_time(ALERTS{alertstate="firing", alertname=~"RondoOrdersFailing|RondoCompensationFailed"}[20m])
        for: 7m
        labels: {severity: warning}
        annotations:
          summary: Orders were cancelled because they took too long.
          runbook: docs/runbook.md#rondodeadlinesmissed

      # The mail server has alerts of its own.
      - alert: RondoProviderFailing
        expr: |
          sum by (service) (increase(rondo_saga_calls_total{result=~"unknown|throttled", service!="notification"}[5m])) >= 5
          and sum by (service) (rate(rondo_saga_calls_total{result=~"unknown|throttled"}[5m]))
            > 0.25 * sum by (service) (rate(rondo_saga_calls_total[5m]))
          unless on () (rondo:orders_waiting or ALERTS{alertstate="firing", alertname="RondoOrdersFailing"})
          unless on (service) ALERTS{alertstate="firing", alertname="RondoCompensationFailed"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a quarter of the calls of {{ $labels.service }} get no result."
          runbook: docs/runbook.md#rondoproviderfailing

  # The console's overview has the same thresholds.
  - name: rondo-business
    rules:
      # An order that somebody has cancelled, or has left unpaid, has not failed.
      - record: rondo:failed_orders:increase5m
        expr: sum(increase(rondo_order_outcomes_total{outcome="cancelled", reason!~"requested|unknown_order|not_paid"}[5m]))

      - alert: RondoOrdersFailing
        expr: |
          rondo:failed_orders:increase5m >= 5
          and rondo:failed_orders:increase5m > 0.25 * (rondo:failed_orders:increase5m + sum(increase(rondo_order_outcomes_total{outcome="completed"}[5m])))
          unless on () rondo:saga_out
          unless on () (sum(increase(rondo_order_outcomes_total{reason="deadline"}[5m])) > 0 and last_over_time(rondo:orders_waiting[10m]))
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Over a quarter of the orders fail.
          runbook: docs/runbook.md#rondoordersfailing

      - alert: RondoOrdersRejected
        expr: |
          sum(increase(rondo_order_outcomes_total{outcome="rejected"}[5m])) >= 5
          and sum(increase(rondo_order_outcomes_total{outcome="rejected"}[5m])) > 0.25 * sum(increase(rondo_order_requests_total[5m]))
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Over a quarter of the requests for orders are rejected.
          runbook: docs/runbook.md#rondoordersrejected

      # In a quieter shop, such a gap is chance.
      - alert: RondoOrdersStopped
        expr: |
          sum(increase(rondo_order_requests_total[15m])) == 0 and sum(increase(rondo_order_requests_total[2h])) >= 100
          unless on () last_over_time(rondo:service_out{service=~"order|gateway"}[15m])
        labels: {severity: critical}
        annotations:
          summary: No order has arrived for 15 minutes.
          runbook: docs/runbook.md#rondoordersstopped

      - alert: RondoDisputeOpen
        expr: max(last_over_time(rondo_reconcile_open_cases_by_kind{kind="disputed"}[1m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} dispute(s) have an open case."
          runbook: docs/runbook.md#rondodisputeopen

      # A short pick turns missing units into a case, and the alert lasts until that is closed.
      - alert: RondoStockMissing
        expr: |
          group(max_over_time(rondo_inventory_missing_units[1m]) > 0
            or max_over_time(rondo_reconcile_open_cases_by_kind{kind="shipment_short"}[1m]) > 0)
        labels: {severity: warning}
        annotations:
          summary: The shelf lacks units that customers have ordered.
          runbook: docs/runbook.md#rondostockmissing

  - name: rondo-messages
    rules:
      - alert: RondoDeadLetters
        expr: |
          max by (service) (last_over_time(rondo_outbox_open_dead_letters[1m])) > 0
          unless on () (rondo:orders_waiting or ALERTS{alertstate="firing", alertname="RondoOrdersStopped"})
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} has {{ $value }} dead letter(s) open."
          runbook: docs/runbook.md#rondodeadletters

      - alert: RondoMessagesWaiting
        expr: sum by (service) (rondo_outbox_waiting_messages) > 0 unless on () rondo:orders_waiting unless on (service) rondo:service_out
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} message(s) of {{ $labels.service }} wait for a lock."
          runbook: docs/runbook.md#rondomessageswaiting

      - alert: RondoClockOff
        expr: max by (service, clock) (abs(rondo_outbox_clock_offset_seconds)) > 5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.clock }}'s clock is {{ $value | humanizeDuration }} from that of {{ $labels.service }}."
          runbook: docs/runbook.md#rondoclockoff

      # Far behind, or behind at all and committing nothing.
      - alert: RondoConsumerBehind
        expr: |
          (max by (service, consumer) (rondo_outbox_consumer_lag_messages) > 1000
            or (max by (service, consumer) (rondo_outbox_consumer_lag_messages) > 0
              and on (service) sum by (service) (rate(rondo_outbox_batch_messages_count[3m])) == 0))
          unless on () rondo:orders_waiting
          unless on (service) (rondo:service_out or ALERTS{alertstate="firing", alertname="RondoMessagesWaiting"})
          unless on (consumer) (rondo_outbox_consumer_lag_messages{consumer="order-intake"}
            and on () ALERTS{alertstate="firing", alertname=~"RondoProviderFailing|RondoOrdersStopped"})
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumer }} is {{ $value }} message(s) behind."
          runbook: docs/runbook.md#rondoconsumerbehind

      # A replica that starts together with the broker counts the loss before its first scrape.
      - alert: RondoStreamLost
        expr: |
          group(increase(rondo_outbox_stream_losses_total[15m]) > 0
            or (rondo_outbox_stream_losses_total > 0 unless rondo_outbox_stream_losses_total offset 15m))
        labels: {severity: warning}
        annotations:
          summary: The broker has lost messages.
          runbook: docs/runbook.md#rondostreamlost

  - name: rondo-mail
    rules:
      - alert: RondoMailDelayed
        expr: max(last_over_time(rondo_mail_unsent_age_seconds[1m])) > 900 unless on () rondo:service_out{service="notification"}
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The mail server has not taken a mail for over 15 minutes.
          runbook: docs/runbook.md#rondomaildelayed

      # A replica can give a mail up as it starts, before its first scrape.
      - alert: RondoMailLost
        expr: |
          group by (reason) (increase(rondo_mail_failed_total[15m]) > 0
            or (rondo_mail_failed_total > 0 unless rondo_mail_failed_total offset 15m))
          unless on (reason) (rondo_mail_failed_total{reason="given_up"} and on () ALERTS{alertstate="firing", alertname="RondoMailDelayed"})
        labels: {severity: warning}
        annotations:
          summary: "A customer's mail will not be sent: {{ $labels.reason }}."
          runbook: docs/runbook.md#rondomaillost

  - name: rondo-gateway
    rules:
      - alert: RondoWebhookBehind
        expr: max by (webhook) (last_over_time(rondo_webhook_backlog_age_seconds[1m])) > 600 unless on () rondo:service_out{service="gateway"}
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The receiver of webhook {{ $labels.webhook }} has not taken an event for over 10 minutes."
          runbook: docs/runbook.md#rondowebhookbehind

  - name: rondo-reconciliation
    rules:
      # Disputes and short picks have alerts of their own.
      - alert: RondoCaseOpen
        expr: |
          max by (service, kind) (last_over_time(rondo_reconcile_open_cases_by_kind{kind!~"disputed|shipment_short|order_stalled"}[1m])
            or (last_over_time(rondo_reconcile_open_cases_by_kind{kind="order_stalled"}[1m]) unless on () rondo:orders_waiting)) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} has {{ $value }} case(s) of {{ $labels.kind }} open."
          runbook: docs/runbook.md#rondocaseopen

      - alert: RondoReconciliationOverdue
        expr: |
          max by (service) (last_over_time(rondo_reconcile_age_seconds[1m])) > 2 * max by (service) (rondo_reconcile_interval_seconds) + 3600
          unless on () rondo:orders_waiting
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} has not finished a reconciliation for too long."
          runbook: docs/runbook.md#rondoreconciliationoverdue
