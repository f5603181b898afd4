package tests

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/rondo-saga/rondo/events"
	"github.com/rondo-saga/rondo/tests/internal/rig"
)

// An outage strikes every service, and lasts until end is called.
type outage struct {
	config rig.Config
	begin  func(*testing.T, *rig.Stack, *rig.Network) (end func())
}

var (
	postgresDown = outage{rig.Config{OwnPostgres: true}, func(t *testing.T, s *rig.Stack, _ *rig.Network) func() {
		s.Postgres().Kill()
		return func() {
			must(t, s.Postgres().Start(t.Context()))
			for _, service := range rig.Services {
				s.Database(service).Reset()
			}
		}
	}}
	brokerDown = outage{begin: func(_ *testing.T, s *rig.Stack, network *rig.Network) func() {
		s.StopBroker()
		return func() {
			defer network.Cut(toBroker)()
			s.StartBroker()
		}
	}}
	postgresSilent = outage{begin: func(_ *testing.T, _ *rig.Stack, network *rig.Network) func() {
		return network.Silence(toPostgres)
	}}
	brokerSilent = outage{begin: func(_ *testing.T, _ *rig.Stack, network *rig.Network) func() {
		return network.Silence(toBroker)
	}}
)

// readOnly is a failover as a client sees it: sessions end, and new ones reach a
// standby. When the primary is back, those sessions are still open and read-only.
func readOnly(t *testing.T, s *rig.Stack, _ *rig.Network) (end func()) {
	alter := func(service, change string) {
		pool := s.Database(service)
		must(t, pgx.BeginTxFunc(t.Context(), pool, pgx.TxOptions{AccessMode: pgx.ReadWrite}, func(tx pgx.Tx) error {
			_, err := tx.Exec(t.Context(), `ALTER DATABASE `+pgx.Identifier{pool.Config().ConnConfig.Database}.Sanitize()+change)
			return err
		}))
	}
	for _, service := range rig.Services {
		alter(service, ` SET default_transaction_read_only = on`)
		execute(t, s, service, `
			SELECT pg_terminate_backend(pid) FROM pg_stat_activity
			WHERE datname = current_database() AND application_name LIKE 'rondo-%'`)
	}
	return func() {
		for _, service := range rig.Services {
			alter(service, ` RESET default_transaction_read_only`)
		}
	}
}

// diskFull fails every write to every table, and lets reads through.
func diskFull(t *testing.T, s *rig.Stack, _ *rig.Network) (end func()) {
	onWrite := func(service, body string) {
		execute(t, s, service, `CREATE OR REPLACE FUNCTION on_write() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN `+body+` END $$`)
	}
	for _, service := range rig.Services {
		onWrite(service, `RAISE disk_full;`)
		rows, _ := s.Database(service).Query(t.Context(), `SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = 'public'`)
		tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
		must(t, err)
		for _, table := range tables {
			execute(t, s, service, `CREATE TRIGGER on_write BEFORE INSERT OR UPDATE OR DELETE ON `+table+` EXECUTE FUNCTION on_write()`)
		}
	}
	return func() {
		for _, service := range rig.Services {
			onWrite(service, `RETURN NULL;`)
		}
	}
}

func execute(t *testing.T, s *rig.Stack, service, sql string) {
	t.Helper()
	_, err := s.Database(service).Exec(t.Context(), sql)
	must(t, err)
}

func TestAnOutageIsWaitedOut(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]outage{
		"PostgreSQL is down":      postgresDown,
		"PostgreSQL is silent":    postgresSilent,
		"PostgreSQL is read-only": {begin: readOnly},
		"the disk is full":        {begin: diskFull},
		"NATS is down":            brokerDown,
		"NATS is silent":          brokerSilent,
	} {
		t.Run(name, func(t *testing.T) {
			s, network := onNetwork(t, outage.config)
			f, sku := takeOff(t, s), s.ID("sku")
			// Each service gets work: an order, some stock, or the results of its calls.
			shop := func() {
				s.Place(f.late)
				s.Send(events.StockReceived{SKU: sku, Quantity: 3})
			}

			end := outage.begin(t, s, network)
			f.release()
			canShop := s.NATS().IsConnected()
			if canShop {
				shop()
			}
			s.AwaitUnready(0, rig.Services...)
			never(t, s, f.late.OrderID, "OrderCreated")

			end()
			if !canShop {
				shop()
			}
			f.land()
			equal(t, "stock received", s.Stock(sku).OnHand, 3)
		})
	}
}

func TestSIGTERMEndsAServiceDuringAnOutage(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]outage{
		"PostgreSQL is down":   postgresDown,
		"PostgreSQL is silent": postgresSilent,
		"NATS is down":         brokerDown,
		"NATS is silent":       brokerSilent,
	} {
		t.Run(name, func(t *testing.T) {
			s, network := onNetwork(t, outage.config)
			f := takeOff(t, s)
			s.Place(f.late)
			end := outage.begin(t, s, network)
			f.release()

			var exits []func()
			for _, service := range rig.Services {
				exits = append(exits, s.Terminate(service, 0))
			}
			for _, exited := range exits {
				exited()
			}

			end()
			for _, service := range rig.Services {
				s.Restart(service, 0)
			}
			f.land()
		})
	}
}
