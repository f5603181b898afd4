#!/bin/sh
# The part of the official image's start-up that docker-compose.yml relies on.
set -eu

[ "$1" = postgres ] || exec "$@"

if [ "$(id -u)" -eq 0 ]; then
	chown postgres "$PGDATA"
	exec /usr/bin/setpriv --reuid=70 --regid=70 --clear-groups "$0" "$@"
fi

if [ ! -s "$PGDATA/PG_VERSION" ]; then
	echo "${POSTGRES_PASSWORD:?}" >/tmp/password
	initdb --encoding=UTF8 --auth=trust --pwfile=/tmp/password
	rm /tmp/password
	echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
	echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
fi
exec "$@"
