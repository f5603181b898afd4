package console_test

import (
	"flag"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

var stored = flag.Int("orders", 1_000_000, "how many orders BenchmarkPages stores")

// filling stores $N orders over 89 days. One in 20 is cancelled, and one in
// 100 is open and stuck. Half have one SKU, a quarter another that never fails, and
// 2,000 are under review. None is erased, and one in 10 is yet to be paid.
// The oldest tenth have ids such as #1001, and a coupon that no later order has. The newest 1,000 have events.
var filling = []string{
	`INSERT INTO orders (order_id, seen, placed_at, placed_rank, progress_at, stage, cause, cause_rank, total, currency, skus, refs,
	                     customer, email, names, personal, status, reason, failed_step, idle_from, name, words, owed, pay_by, indexed)
	 SELECT CASE WHEN i <= $N / 10 THEN '#' || i ELSE 'o-' || lpad(i::text, 7, '0') END,
	        CASE status WHEN 'completed' THEN 1021 WHEN 'pending' THEN 29 ELSE 8392717 END, at, 3, at,
	        CASE status WHEN 'pending' THEN 'PaymentAuthorized' ELSE 'DeliveryDispatched' END, reason, 0, 1200, 'JPY',
	        jsonb_build_array(CASE WHEN i % 2 = 0 THEN 'tea' WHEN i % 4 = 1 THEN 'cup' ELSE 'sku-' || i % 5000 END), jsonb_build_array('pi_' || i),
	        'c-' || c, 'c-' || c || '@example.com', jsonb_build_array('c-' || c, 'c-' || c || '@example.com'),
	        true, status, reason, CASE WHEN reason = '' THEN '' WHEN i % 1000 = 0 THEN 'book' ELSE 'authorize' END,
	        CASE status WHEN 'pending' THEN at END, 'name ' || c,
	        concat_ws(E'\n', 'c' || c, 'c' || c || '@examplecom', '090' || 10000000 + abs(hashtext(c)) % 90000000,
	                  (ARRAY['佐藤', '鈴木', '高橋', '田中'])[1 + abs(hashtext(c || '@')) % 400] || '花子', left(md5(c), 10),
	                  1000000 + abs(hashtext(c) / 7) % 9000000, CASE WHEN i <= $N / 10 THEN 'autumnfair' END,
	                  CASE WHEN abs(hashint4(i)) % 50 = 0 THEN 'wintersale' END, CASE WHEN abs(hashint4(i)) % 125 = 1 THEN 'giftwrap' END),
	        CASE WHEN i % 10 = 3 THEN 1200 ELSE 0 END, at + interval '90 days', true
	 FROM generate_series(1, $N) i,
	      LATERAL (SELECT now() - interval '89 days' * (1 - i::float8 / $N) AS at, (i % ($N / 5))::text AS c,
	                      CASE WHEN i % 20 = 0 THEN 'cancelled' WHEN i % 100 = 2 THEN 'pending' ELSE 'completed' END AS status,
	                      CASE WHEN i % 20 = 0 THEN 'card_declined' ELSE '' END AS reason OFFSET 0) o`,
	`INSERT INTO texts SELECT order_id, placed_at, convert_to(translate(order_id, '-#', ''), 'UTF8'), convert_to(words, 'UTF8') FROM orders`,
	`INSERT INTO terms
	 SELECT hashtextextended(term, 0), at, order_id FROM orders,
	        LATERAL (VALUES (skus ->> 0, placed_at), (customer, placed_at), (email, placed_at), (refs ->> 0, 'epoch')) t (term, at)`,
	`INSERT INTO events
	 SELECT order_id, placed_at + n * interval '10 ms', 'rondo.event.payment.PaymentAuthorized', '/rondo/payment', order_id || n, order_id || n - 1, '',
	        convert_to('{"order_id":"' || order_id || '","amount":1200,"currency":"JPY"}', 'UTF8')
	 FROM orders, generate_series(1, 9) n WHERE order_id > 'o-' || lpad(($N - 1000)::text, 7, '0')`,
	`INSERT INTO tallies
	 SELECT minutes, date_trunc('hour', now()) + interval '1 hour' - n * minutes * interval '1 minute', name, 'reason-' || r, 100
	 FROM (VALUES (1, 120), (60, 2136)) g (minutes, steps), generate_series(1, steps) n, generate_series(1, 5) r,
	      unnest('{OrderCreated,InventoryReserved,PaymentAuthorized,OrderCompleted,OrderCancelled}'::text[]) name`,
	`INSERT INTO problems (kind, id, service, topic, cause, error, order_id, opened_at, told_at)
	 SELECT 'review', 'payment-' || order_id, 'payment', 'capture', 'cause ' || right(order_id, 3), 'error', order_id, placed_at, placed_at
	 FROM orders WHERE status = 'pending' LIMIT 2000`,
	`INSERT INTO actions SELECT gen_random_uuid(), placed_at, 'cancel', '', '', '', '/shop', 1, 0 FROM orders WHERE status = 'cancelled'`,
	`INSERT INTO action_items SELECT id, id, '', id, 'done' FROM actions`,
	`INSERT INTO skus SELECT 'sku-' || generate_series(1, 5000)`,
}

// largeIndexes lists how to drop and make each index of the large tables, the slowest first.
const largeIndexes = `
	SELECT coalesce('ALTER TABLE ' || conrelid::regclass || ' DROP CONSTRAINT ' || conname || ' CASCADE', 'DROP INDEX ' || indexrelid::regclass),
	       pg_get_indexdef(indexrelid)
	FROM pg_index LEFT JOIN pg_constraint ON conindid = indexrelid AND contype = 'p'
	WHERE indrelid = ANY('{orders,texts,terms}'::regclass[]) ORDER BY indexprs IS NULL`

// fill stores the rows while the console is stopped. The indexes are made afterwards, which takes far less time.
func (b *bed) fill(orders int) {
	b.tb.Helper()
	ctx := b.tb.Context()
	run := func(sql string) error {
		_, err := b.db.Exec(ctx, `SET LOCAL maintenance_work_mem = '512MB'; `+strings.ReplaceAll(sql, "$N", strconv.Itoa(orders)))
		return err
	}
	listed, _ := b.db.Query(ctx, largeIndexes)
	indexes, err := pgx.CollectRows(listed, pgx.RowToStructByPos[struct{ Drop, Make string }])
	must(b.tb, err)

	b.stop()
	for _, index := range indexes {
		must(b.tb, run(index.Drop))
	}
	for _, sql := range filling {
		must(b.tb, run(sql))
	}
	var making errgroup.Group
	making.SetLimit(2)
	for _, index := range indexes {
		making.Go(func() error { return run(index.Make) })
	}
	must(b.tb, making.Wait())
	_, err = b.db.Exec(ctx, `VACUUM ANALYZE`) // as autovacuum would have by then
	must(b.tb, err)
	b.serve(1, 90*day, "")
}
