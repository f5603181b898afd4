# promtool test rules deploy/monitoring/causes_test.yml
# Each test has what one cause does to the metrics, a minute apart, and lists every alert that fires at any time.
rule_files: [alerts.yml]
group_eval_order: [rondo-services, rondo-orders, rondo-business, rondo-messages, rondo-mail, rondo-gateway, rondo-reconciliation]

tests:
  - name: a count finds the shelf short, and then the warehouse does
    interval: 1m
    input_series:
      - &order {series: 'rondo_service_ready{service="order"}', values: 1x90}
      - &inventory {series: 'rondo_service_ready{service="inventory"}', values: 1x90}
      - &payment {series: 'rondo_service_ready{service="payment"}', values: 1x90}
      - &delivery {series: 'rondo_service_ready{service="delivery"}', values: 1x90}
      - {series: 'rondo_inventory_missing_units', values: 0x9 2x19 0x60}
      - {series: 'rondo_reconcile_open_cases_by_kind{service="inventory", kind="shipment_short"}', values: 0x24 1x65}
    promql_expr_test:
      - expr: &fired group by (alertname) (last_over_time(ALERTS{alertstate="firing"}[2h]))
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoStockMissing"}', value: 1}]

  - name: a shipment is short with no warning
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_reconcile_open_cases_by_kind{service="inventory", kind="shipment_short"}', values: 0x9 1x80}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoStockMissing"}', value: 1}]

  - name: a customer disputes a payment
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_reconcile_open_cases_by_kind{service="payment", kind="disputed"}', values: 0x9 1x80}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoDisputeOpen"}', value: 1}]

  - name: payment is down for 40 minutes, and the orders that waited are cancelled as it returns
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *delivery
      - {series: 'rondo_service_ready{service="payment"}', values: 1x9 stale _x39 1x40}
      - {series: 'up{job="rondo", service="payment", instance="a"}', values: 1x9 0x39 1x40}
      - {series: 'rondo_order_stuck_orders{status="pending"}', values: 0x14 50x35 0x39}
      - {series: 'rondo_outbox_consumer_lag_messages{service="order", consumer="order-intake"}', values: 0x11 2000x40 0x37}
      - {series: 'rondo_order_outcomes_total{outcome="cancelled", reason="deadline"}', values: 0x50 100x39}
      - {series: 'rondo_order_outcomes_total{outcome="completed", reason="none"}', values: 0+10x9 90x41 100+10x38}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoServiceDown"}', value: 1}]

  - name: the broker takes nothing from the order service
    interval: 1m
    input_series:
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_service_ready{service="order"}', values: 1x19 0x29 1x40}
      - {series: 'rondo_outbox_unsent_age_seconds{service="order"}', values: 0x19 60+60x29 0x40}
      - {series: 'rondo_order_requests_total', values: 0+10x19 190x29 200+10x40}
      - {series: 'rondo_order_stuck_orders{status="pending"}', values: 0x24 9x25 0x39}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoServiceNotReady"}', value: 1}]

  - name: Stripe is down for 40 minutes
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_saga_calls_total{service="payment", result="unknown"}', values: 0x9 50+50x39 2000x40}
      - {series: 'rondo_saga_open_reviews{service="payment", call="prepare"}', values: 0x12 40x37 0x39}
      - {series: 'rondo_order_stuck_orders{status="pending"}', values: 0x14 50x35 0x39}
      - {series: 'rondo_order_outcomes_total{outcome="cancelled", reason="deadline"}', values: 0x39 10+10x9 100x40}
      - {series: 'rondo_order_outcomes_total{outcome="completed", reason="none"}', values: 0+10x9 90x39 100+10x40}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoOrdersStuck"}', value: 1}]

  - name: Stripe is down, and the deadline is two minutes
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_saga_calls_total{service="payment", result="unknown"}', values: 0x9 50+50x39 2000x40}
      - {series: 'rondo_order_outcomes_total{outcome="cancelled", reason="deadline"}', values: 0x11 2+2x37 76x40}
      - {series: 'rondo_order_outcomes_total{outcome="completed", reason="none"}', values: 0x90}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoOrdersFailing"}', value: 1}]

  - name: Stripe throttles, so orders queue
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_saga_calls_total{service="payment", result="throttled"}', values: 0x9 50+50x80}
      - {series: 'rondo_saga_calls_total{service="payment", result="done"}', values: 0+100x90}
      - {series: 'rondo_outbox_consumer_lag_messages{service="order", consumer="order-intake"}', values: 0x9 2000x80}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoProviderFailing"}', value: 1}]

  - name: the carrier dispatches nothing
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_saga_calls_total{service="delivery", result="unknown"}', values: 0x9 50+50x80}
      - {series: 'rondo_saga_open_reviews{service="delivery", call="dispatch"}', values: 0x12 1+1x77}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoProviderFailing"}', value: 1}]

  - name: Stripe voids nothing
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_saga_calls_total{service="payment", result="unknown"}', values: 0x9 50+50x80}
      - {series: 'rondo_saga_open_reviews{service="payment", call="void"}', values: 0x13 3x76}
      - {series: 'rondo_order_stuck_orders{status="cancelling"}', values: 0x14 3x75}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoCompensationFailed"}', value: 1}]

  - name: an order's event becomes a dead letter
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_outbox_open_dead_letters{service="payment"}', values: 0x9 1x80}
      - {series: 'rondo_reconcile_open_cases_by_kind{service="order", kind="order_stalled"}', values: 0x11 1x78}
      - {series: 'rondo_order_stuck_orders{status="pending"}', values: 0x14 1x75}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoOrdersStuck"}', value: 1}]

  - name: the shop sends nothing that can be read
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_order_requests_total', values: 0+10x19 190x70}
      - {series: 'rondo_outbox_open_dead_letters{service="order"}', values: 0x19 10+10x70}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoOrdersStopped"}', value: 1}]

  - name: the intake is paused
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_order_requests_total', values: 0+10x19 190x70}
      - {series: 'rondo_outbox_consumer_lag_messages{service="order", consumer="order-intake"}', values: 0x19 10+10x70}
      - {series: 'rondo_outbox_batch_messages_count{service="order"}', values: 0+50x19 950x70}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoOrdersStopped"}', value: 1}]

  - name: a lock holds up the shipments in inventory
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_outbox_waiting_messages{service="inventory"}', values: 0x9 3x80}
      - {series: 'rondo_outbox_consumer_lag_messages{service="inventory", consumer="inventory"}', values: 0x9 3x80}
      - {series: 'rondo_outbox_batch_messages_count{service="inventory"}', values: 7x90}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoMessagesWaiting"}', value: 1}]

  - name: the mail server is down for so long that mail is given up
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_saga_calls_total{service="notification", result="unknown"}', values: 0+50x90}
      - {series: 'rondo_mail_unsent_age_seconds', values: 0+60x90}
      - {series: 'rondo_mail_failed_total{reason="given_up"}', values: 0x59 1+1x30}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoMailDelayed"}', value: 1}]

  - name: a completed order's refund has been pending for a day
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_payment_pending_refund_age_seconds{service="payment"}', values: 86000+60x90}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoRefundPending"}', value: 1}]

  - name: one that settles within the day is no news
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_payment_pending_refund_age_seconds{service="payment"}', values: 3600+60x80 0x9}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: []

  - name: the console holds up no order, so these are two causes
    interval: 1m
    input_series:
      - *order
      - *inventory
      - *payment
      - *delivery
      - {series: 'rondo_service_ready{service="console"}', values: 1x9 stale}
      - {series: 'rondo_order_outcomes_total{outcome="cancelled", reason="card_declined"}', values: 0x19 10+10x70}
      - {series: 'rondo_order_outcomes_total{outcome="completed", reason="none"}', values: 0x90}
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: [{labels: '{alertname="RondoOrdersFailing"}', value: 1}, {labels: '{alertname="RondoServiceDown"}', value: 1}]
