#!/bin/sh
# Runs a command with each file in /run/secrets as the variable of that name,
# less any byte order mark and line ends.
set -eu

mark=$(printf '\357\273\277')
for file in /run/secrets/*; do
	value=$(tr -d '\r\n' <"$file")
	value=${value#"$mark"}
	export "${file##*/}=${value:?$file is empty}"
done
exec "$@"
