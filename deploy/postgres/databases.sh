#!/bin/sh
# Gives each service named in the arguments a role and a database, both called
# rondo_<service>, with the password in <SERVICE>_PASSWORD. It runs at every
# start, so a new service or password also reaches data that already exists.
set -eu

sql() {
	psql --no-psqlrc --quiet --set ON_ERROR_STOP=1 "$@"
}

# Every role may connect to a database until that right is revoked.
sql --command 'REVOKE ALL ON DATABASE postgres, template1 FROM PUBLIC'

for service; do
	variable=$(echo "$service" | tr '[:lower:]' '[:upper:]')_PASSWORD
	sql --set name="rondo_$service" --set variable="$variable" <<-'SQL'
		\getenv password :variable
		SELECT format('CREATE ROLE %I LOGIN', :'name')
		WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = :'name') \gexec
		ALTER ROLE :"name" PASSWORD :'password';

		SELECT format('CREATE DATABASE %I OWNER %I', :'name', :'name')
		WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = :'name') \gexec
		REVOKE ALL ON DATABASE :"name" FROM PUBLIC;
	SQL
	echo "rondo_$service is ready"
done
