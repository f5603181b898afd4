# promtool test rules deploy/monitoring/alerts_test.yml
# The samples of a series are a minute apart. A test needs the four services if their absence would hold its alert back.
rule_files: [alerts.yml]
group_eval_order: [rondo-services, rondo-orders, rondo-business, rondo-messages, rondo-mail, rondo-gateway, rondo-reconciliation]

tests:
  - name: a service is down when its last replica goes, or if it never came
    interval: 1m
    input_series:
      - {series: 'rondo_service_ready{service="order", instance="a"}', values: 1x20}
      - {series: 'rondo_service_ready{service="order", instance="b"}', values: 1x2 stale}
      - {series: 'rondo_service_ready{service="inventory", instance="a"}', values: 1x20}
      - {series: 'rondo_service_ready{service="payment", instance="a"}', values: 1x5 stale}
      - {series: 'rondo_service_ready{service="delivery", instance="a"}', values: _ _ _ 1x17}
      - {series: 'rondo_service_ready{service="console", instance="a"}', values: 1x5 stale}
    alert_rule_test:
      - alertname: RondoServiceDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, service: delivery}
            exp_annotations:
              summary: No replica of delivery answers.
              runbook: docs/runbook.md#rondoservicedown
      - {alertname: RondoServiceDown, eval_time: 6m, exp_alerts: []}
      - alertname: RondoServiceDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, service: payment}
            exp_annotations:
              summary: No replica of payment answers.
              runbook: docs/runbook.md#rondoservicedown
          - exp_labels: {severity: critical, service: console}
            exp_annotations:
              summary: No replica of console answers.
              runbook: docs/runbook.md#rondoservicedown

  - name: one bad replica warns, and all of them page
    interval: 1m
    input_series:
      - {series: 'rondo_service_ready{service="order", instance="a"}', values: 1x20}
      - {series: 'rondo_service_ready{service="order", instance="b"}', values: 0x20}
      - {series: 'rondo_service_ready{service="payment", instance="c"}', values: 1x9 0x10}
      - {series: 'up{job="rondo", service="delivery", instance="d"}', values: 0x20}
      - {series: 'rondo_service_ready{service="delivery", instance="f"}', values: 1x20}
      - {series: 'up{job="other", instance="e"}', values: 0x20}
    alert_rule_test:
      - {alertname: RondoServiceNotReady, eval_time: 11m, exp_alerts: []}
      - alertname: RondoServiceNotReady
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, service: payment}
            exp_annotations:
              summary: No replica of payment is ready.
              runbook: docs/runbook.md#rondoservicenotready
      - {alertname: RondoReplicaUnhealthy, eval_time: 9m, exp_alerts: []}
      - alertname: RondoReplicaUnhealthy
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, service: order, instance: b}
            exp_annotations:
              summary: b is down or not ready.
              runbook: docs/runbook.md#rondoreplicaunhealthy
          - exp_labels: {severity: warning, service: delivery, instance: d}
            exp_annotations:
              summary: d is down or not ready.
              runbook: docs/runbook.md#rondoreplicaunhealthy

  - name: a gauge that keeps failing is news only in a service that is ready
    interval: 1m
    input_series:
      - {series: 'rondo_service_ready{service="order", instance="a"}', values: 1x20}
      - {series: 'rondo_outbox_gauge_failures_total{service="order", gauge="order_stuck_orders"}', values: 0+4x20}
      - {series: 'rondo_service_ready{service="payment", instance="a"}', values: 0x20}
      - {series: 'rondo_outbox_gauge_failures_total{service="payment", gauge="order_stuck_orders"}', values: 0+4x20}
      - {series: 'rondo_service_ready{service="delivery", instance="a"}', values: 1x20}
      - {series: 'rondo_outbox_gauge_failures_total{service="delivery", gauge="order_stuck_orders"}', values: 0 1x20}
    alert_rule_test:
      - {alertname: RondoGaugeUnreadable, eval_time: 5m, exp_alerts: []}
      - alertname: RondoGaugeUnreadable
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, service: order, gauge: order_stuck_orders}
            exp_annotations:
              summary: order cannot read order_stuck_orders, so its alert is blind.
              runbook: docs/runbook.md#rondogaugeunreadable

  - name: a failed compensation pages at once, counted once, and another review has time to close
    interval: 1m
    input_series:
      - &order {series: 'rondo_service_ready{service="order"}', values: 1x70}
      - &inventory {series: 'rondo_service_ready{service="inventory"}', values: 1x70}
      - &payment {series: 'rondo_service_ready{service="payment"}', values: 1x70}
      - &delivery {series: 'rondo_service_ready{service="delivery"}', values: 1x70}
      - {series: 'rondo_saga_open_reviews{service="payment", call="refund", instance="a"}', values: 0 0 2x20 0x5}
      - {series: 'rondo_saga_open_reviews{service="payment", call="refund", instance="b"}', values: 0 0 2x20 0x5}
      - {series: 'rondo_saga_open_reviews{service="payment", call="void", instance="a"}', values: 0x30}
      - {series: 'rondo_saga_open_reviews{service="payment", call="capture", instance="a"}', values: 1x10 0x20}
      - {series: 'rondo_saga_open_reviews{service="delivery", call="dispatch", instance="a"}', values: 1x30}
    alert_rule_test:
      - {alertname: RondoCompensationFailed, eval_time: 1m, exp_alerts: []}
      - alertname: RondoCompensationFailed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, service: payment, call: refund}
            exp_annotations:
              summary: payment cannot refund for 2 order(s).
              runbook: docs/runbook.md#rondocompensationfailed
      - {alertname: RondoCompensationFailed, eval_time: 24m, exp_alerts: []}
      - {alertname: RondoReviewOpen, eval_time: 14m, exp_alerts: []}
      - alertname: RondoReviewOpen
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, service: delivery, call: dispatch}
            exp_annotations:
              summary: delivery has 1 review(s) of dispatch open.
              runbook: docs/runbook.md#rondoreviewopen

  - name: a pending refund, and a provider that only throttles
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_saga_pending_calls{service="payment",call="refund"}', values: 2x70}
      - {series: 'rondo_saga_calls_total{service="delivery",call="book",result="throttled"}', values: 0+60x70}
    alert_rule_test:
      - {alertname: RondoRefundPending, eval_time: 59m, exp_alerts: []}
      - alertname: RondoRefundPending
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning, service: payment}
            exp_annotations:
              summary: A customer waits for a refund that is pending at Stripe.
              runbook: docs/runbook.md#rondorefundpending
      - alertname: RondoProviderFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, service: delivery}
            exp_annotations:
              summary: Over a quarter of the calls of delivery get no result.
              runbook: docs/runbook.md#rondoproviderfailing

  - name: stuck orders
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_order_stuck_orders{status="completed"}', values: 0 3x10}
      - {series: 'rondo_order_stuck_orders{status="pending"}', values: 0 1 0x10}
    alert_rule_test:
      - {alertname: RondoOrdersStuck, eval_time: 2m, exp_alerts: []}
      - alertname: RondoOrdersStuck
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, status: completed}
            exp_annotations:
              summary: 3 completed order(s) make no progress.
              runbook: docs/runbook.md#rondoordersstuck

  - name: a missed deadline is trouble, and a decline is not
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_order_outcomes_total{outcome="cancelled", reason="deadline"}', values: 0x5 1x30}
      - {series: 'rondo_order_outcomes_total{outcome="cancelled", reason="card_declined"}', values: 0+9x35}
    alert_rule_test:
      - {alertname: RondoDeadlinesMissed, eval_time: 12m, exp_alerts: []}
      - alertname: RondoDeadlinesMissed
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Orders were cancelled because they took too long.
              runbook: docs/runbook.md#rondodeadlinesmissed
      - {alertname: RondoDeadlinesMissed, eval_time: 25m, exp_alerts: []}

  - name: a provider fails when many calls, and a large share, get no result
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_saga_calls_total{service="payment", result="unknown"}', values: 0+10x20}
      - {series: 'rondo_saga_calls_total{service="payment", result="done"}', values: 0+10x20}
      - {series: 'rondo_saga_calls_total{service="delivery", result="unknown"}', values: 0+10x20}
      - {series: 'rondo_saga_calls_total{service="delivery", result="refused"}', values: 0+100x20}
      - {series: 'rondo_saga_calls_total{service="flows", result="unknown"}', values: 0+0.2x20}
    alert_rule_test:
      - {alertname: RondoProviderFailing, eval_time: 4m, exp_alerts: []}
      - alertname: RondoProviderFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, service: payment}
            exp_annotations:
              summary: Over a quarter of the calls of payment get no result.
              runbook: docs/runbook.md#rondoproviderfailing

  - name: dead letters
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_outbox_open_dead_letters{service="order"}', values: 0 0 1x25 0x5}
    alert_rule_test:
      - {alertname: RondoDeadLetters, eval_time: 21m, exp_alerts: []}
      - alertname: RondoDeadLetters
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, service: order}
            exp_annotations:
              summary: order has 1 dead letter(s) open.
              runbook: docs/runbook.md#rondodeadletters
      - {alertname: RondoDeadLetters, eval_time: 30m, exp_alerts: []}

  - name: messages wait for a lock, and not just for a moment
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_outbox_waiting_messages{service="inventory"}', values: 3x10}
      - {series: 'rondo_outbox_waiting_messages{service="order"}', values: 1x4 0 1x4}
    alert_rule_test:
      - {alertname: RondoMessagesWaiting, eval_time: 9m, exp_alerts: []}
      - alertname: RondoMessagesWaiting
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, service: inventory}
            exp_annotations:
              summary: 3 message(s) of inventory wait for a lock.
              runbook: docs/runbook.md#rondomessageswaiting

  - name: a clock is ahead or behind
    interval: 1m
    input_series:
      - {series: 'rondo_outbox_clock_offset_seconds{service="payment", clock="database"}', values: 600x5}
      - {series: 'rondo_outbox_clock_offset_seconds{service="payment", clock="broker"}', values: 1x5}
      - {series: 'rondo_outbox_clock_offset_seconds{service="order", clock="broker"}', values: -30x5}
    alert_rule_test:
      - {alertname: RondoClockOff, eval_time: 1m, exp_alerts: []}
      - alertname: RondoClockOff
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, service: payment, clock: database}
            exp_annotations:
              summary: The database's clock is 10m 0s from that of payment.
              runbook: docs/runbook.md#rondoclockoff
          - exp_labels: {severity: warning, service: order, clock: broker}
            exp_annotations:
              summary: The broker's clock is 30s from that of order.
              runbook: docs/runbook.md#rondoclockoff

  - name: a consumer is far behind or stands still, and is not merely busy or idle
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_outbox_consumer_lag_messages{service="order", consumer="order-intake"}', values: 5000x25}
      - {series: 'rondo_outbox_consumer_lag_messages{service="order", consumer="order"}', values: 200x25}
      - {series: 'rondo_outbox_batch_messages_count{service="order"}', values: 0+500x25}
      - {series: 'rondo_outbox_consumer_lag_messages{service="payment", consumer="payment"}', values: 3x25}
      - {series: 'rondo_outbox_batch_messages_count{service="payment"}', values: 7x25}
      - {series: 'rondo_outbox_consumer_lag_messages{service="delivery", consumer="delivery"}', values: 0x25}
      - {series: 'rondo_outbox_batch_messages_count{service="delivery"}', values: 7x25}
    alert_rule_test:
      - {alertname: RondoConsumerBehind, eval_time: 19m, exp_alerts: []}
      - alertname: RondoConsumerBehind
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: warning, service: order, consumer: order-intake}
            exp_annotations:
              summary: order-intake is 5000 message(s) behind.
              runbook: docs/runbook.md#rondoconsumerbehind
          - exp_labels: {severity: warning, service: payment, consumer: payment}
            exp_annotations:
              summary: payment is 3 message(s) behind.
              runbook: docs/runbook.md#rondoconsumerbehind

  - name: a lost stream, also if it was counted before the first scrape
    interval: 1m
    input_series:
      - {series: 'rondo_outbox_stream_losses_total{instance="a"}', values: 0x19 1x60}
      - {series: 'rondo_outbox_stream_losses_total{instance="b"}', values: _x50 1x30}
    alert_rule_test:
      - {alertname: RondoStreamLost, eval_time: 19m, exp_alerts: []}
      - alertname: RondoStreamLost
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The broker has lost messages.
              runbook: docs/runbook.md#rondostreamlost
      - {alertname: RondoStreamLost, eval_time: 40m, exp_alerts: []}
      - alertname: RondoStreamLost
        eval_time: 52m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The broker has lost messages.
              runbook: docs/runbook.md#rondostreamlost
      - {alertname: RondoStreamLost, eval_time: 70m, exp_alerts: []}

  - name: a case that is closed after a while
    interval: 1m
    input_series:
      - {series: 'rondo_reconcile_open_cases_by_kind{service="payment", kind="still_held"}', values: 0 0 2x15 0x5}
    alert_rule_test:
      - {alertname: RondoCaseOpen, eval_time: 11m, exp_alerts: []}
      - alertname: RondoCaseOpen
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, service: payment, kind: still_held}
            exp_annotations:
              summary: payment has 2 case(s) of still_held open.
              runbook: docs/runbook.md#rondocaseopen
      - {alertname: RondoCaseOpen, eval_time: 20m, exp_alerts: []}

  - name: one mail that keeps failing warns, and so does one that is lost
    interval: 1m
    input_series:
      - {series: 'rondo_mail_unsent_age_seconds{service="notification"}', values: 0+60x20 0x30}
      - {series: 'rondo_mail_failed_total{service="notification", reason="given_up"}', values: 0x20 1x30}
      - {series: 'rondo_mail_failed_total{service="notification", reason="refused"}', values: 0x50}
    alert_rule_test:
      - {alertname: RondoMailDelayed, eval_time: 14m, exp_alerts: []}
      - alertname: RondoMailDelayed
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The mail server has not taken a mail for over 15 minutes.
              runbook: docs/runbook.md#rondomaildelayed
      - alertname: RondoMailLost
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: warning, reason: given_up}
            exp_annotations:
              summary: "A customer's mail will not be sent: given_up."
              runbook: docs/runbook.md#rondomaillost
      - {alertname: RondoMailLost, eval_time: 40m, exp_alerts: []}

  - name: a dead receiver warns by its own number, until its backlog has gone
    interval: 1m
    input_series:
      - {series: 'rondo_webhook_backlog_age_seconds{service="gateway", webhook="1"}', values: 0x30}
      - {series: 'rondo_webhook_backlog_age_seconds{service="gateway", webhook="2"}', values: 0+60x15 0x14}
    alert_rule_test:
      - {alertname: RondoWebhookBehind, eval_time: 9m, exp_alerts: []}
      - alertname: RondoWebhookBehind
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning, webhook: "2"}
            exp_annotations:
              summary: The receiver of webhook 2 has not taken an event for over 10 minutes.
              runbook: docs/runbook.md#rondowebhookbehind
      - {alertname: RondoWebhookBehind, eval_time: 20m, exp_alerts: []}

  - name: reconciliation is overdue by each service's own interval
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_reconcile_age_seconds{service="payment"}', values: 10500+60x30 0+60x10}
      - {series: 'rondo_reconcile_interval_seconds{service="payment"}', values: 3600x41}
      - {series: 'rondo_reconcile_age_seconds{service="delivery"}', values: 10500+60x41}
      - {series: 'rondo_reconcile_interval_seconds{service="delivery"}', values: 21600x41}
    alert_rule_test:
      - {alertname: RondoReconciliationOverdue, eval_time: 15m, exp_alerts: []}
      - alertname: RondoReconciliationOverdue
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, service: payment}
            exp_annotations:
              summary: payment has not finished a reconciliation for too long.
              runbook: docs/runbook.md#rondoreconciliationoverdue
      - {alertname: RondoReconciliationOverdue, eval_time: 35m, exp_alerts: []}

  - name: a few declines and many cancellations are usual, and then every order fails for seven minutes
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_order_outcomes_total{outcome="completed", reason="none"}', values: 0+27x10 270x6 297+27x12}
      - {series: 'rondo_order_outcomes_total{outcome="cancelled", reason="card_declined"}', values: 0+3x10 60+30x6 243+3x12}
      - {series: 'rondo_order_outcomes_total{outcome="cancelled", reason="requested"}', values: 0+50x30}
    alert_rule_test:
      - {alertname: RondoOrdersFailing, eval_time: 10m, exp_alerts: []}
      - alertname: RondoOrdersFailing
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Over a quarter of the orders fail.
              runbook: docs/runbook.md#rondoordersfailing
      - {alertname: RondoOrdersFailing, eval_time: 24m, exp_alerts: []}

  - name: the shop sends invalid orders, and then none
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_order_requests_total', values: 0+10x20 200x30}
      - {series: 'rondo_order_outcomes_total{outcome="rejected", reason="invalid"}', values: 0+1x10 20+10x9 110x30}
    alert_rule_test:
      - {alertname: RondoOrdersRejected, eval_time: 10m, exp_alerts: []}
      - alertname: RondoOrdersRejected
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Over a quarter of the requests for orders are rejected.
              runbook: docs/runbook.md#rondoordersrejected
      - {alertname: RondoOrdersStopped, eval_time: 30m, exp_alerts: []}
      - alertname: RondoOrdersStopped
        eval_time: 36m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No order has arrived for 15 minutes.
              runbook: docs/runbook.md#rondoordersstopped

  - name: a gap in a quiet shop is no news
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_order_requests_total', values: 0+1x20 20x30}
    alert_rule_test:
      - {alertname: RondoOrdersStopped, eval_time: 45m, exp_alerts: []}

  - name: a dispute fires its own alert alone, and hides no other case
    interval: 1m
    input_series:
      - {series: 'rondo_reconcile_open_cases_by_kind{service="payment", kind="disputed"}', values: 0 0 1x25}
      - {series: 'rondo_reconcile_open_cases_by_kind{service="payment", kind="still_held"}', values: 0x9 1x15}
    alert_rule_test:
      - {alertname: RondoDisputeOpen, eval_time: 1m, exp_alerts: []}
      - alertname: RondoDisputeOpen
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 1 dispute(s) have an open case.
              runbook: docs/runbook.md#rondodisputeopen
      - {alertname: RondoCaseOpen, eval_time: 15m, exp_alerts: []}
      - alertname: RondoCaseOpen
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, service: payment, kind: still_held}
            exp_annotations:
              summary: payment has 1 case(s) of still_held open.
              runbook: docs/runbook.md#rondocaseopen

  - name: stock is missing until more arrives
    interval: 1m
    input_series:
      - {series: 'rondo_inventory_missing_units{service="inventory"}', values: 0 0 3x4 0x5}
    alert_rule_test:
      - alertname: RondoStockMissing
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The shelf lacks units that customers have ordered.
              runbook: docs/runbook.md#rondostockmissing
      - {alertname: RondoStockMissing, eval_time: 9m, exp_alerts: []}
