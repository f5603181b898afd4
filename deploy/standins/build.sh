#!/bin/bash
# Builds local stand-ins for the official Go, NATS, PostgreSQL, Prometheus and
# Alertmanager images, for testing where no registry can be reached, and prints
# the variables that choose them. Needs Go, Docker, and Debian's busybox,
# ca-certificates, postgresql, prometheus and prometheus-alertmanager.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/../.."

# As in deploy/Dockerfile, or the warm build cache would not match.
export CGO_ENABLED=0 GOWORK=off GOFLAGS='-trimpath -modcacherw'

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
gocache=$work/gocache
pgbin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)

# add_programs copies programs into $root, with the libraries they load.
add_programs() {
	{ printf '%s\n' "$@" && ldd "$@" | grep -oP '/\S+(?= \(0x)'; } | sort -u | xargs cp -L --parents -t "$root"
}

# Like Alpine, every stand-in has BusyBox for its shell and tools.
fill_base() {
	mkdir -p "$root"/{bin,etc,usr/local/bin}
	mkdir -m 1777 "$root/tmp"
	echo 'root:x:0:0::/root:/bin/sh' >"$root/etc/passwd"
	add_programs /bin/busybox
	for applet in $(busybox --list | grep -vx busybox); do
		ln -s busybox "$root/bin/$applet"
	done
}

# The toolchain, with Rondo's dependencies downloaded and compiled. Rondo's own
# packages are left for the Dockerfile to build.
fill_go() {
	mkdir -p "$root/usr/local/go" "$root/go"
	tar -C "$(go env GOROOT)" -ch --exclude=testdata --exclude='*_test.go' --exclude=src/cmd VERSION go.env bin pkg src |
		tar -C "$root/usr/local/go" -x
	chmod -R u+w "$root/usr/local/go"
	cp --parents /etc/ssl/certs/ca-certificates.crt "$root"
	go mod download
	GOPROXY=file://$(go env GOMODCACHE)/cache/download GOMODCACHE=$root/go/pkg/mod go mod download
	go list -deps -f '{{if not (and .Module .Module.Main)}}{{.ImportPath}}{{end}}' ./cmd/rondo |
		GOCACHE=$gocache xargs go build
	cp -al "$gocache" "$root/go/cache"
}

fill_nats() {
	GOCACHE=$gocache go build -ldflags='-s -w' -o "$root/usr/local/bin/nats-server" github.com/nats-io/nats-server/v2
}

fill_postgres() {
	add_programs "$pgbin"/{createdb,dropdb,initdb,pg_ctl,pg_dump,pg_isready,pg_restore,postgres,psql} "${pgbin%/bin}"/lib/{dict_snowball,plpgsql}.so /usr/bin/setpriv
	cp -r --parents /usr/share/postgresql /usr/share/zoneinfo "$root"
	echo 'postgres:x:70:70::/var/lib/postgresql:/bin/sh' >>"$root/etc/passwd"
	mkdir -p "$root/var/lib/postgresql/data" "$root/var/run"
	mkdir -m 1777 "$root/var/run/postgresql"
	install deploy/standins/postgres-entrypoint.sh "$root/usr/local/bin/docker-entrypoint.sh"
}

fill_prometheus() {
	add_programs /usr/bin/prometheus
	mkdir -m 1777 "$root/prometheus"
}

# Debian's build reads its message templates from files.
fill_alertmanager() {
	add_programs /usr/bin/prometheus-alertmanager
	cp --parents /usr/share/prometheus/alertmanager/*.tmpl "$root"
	mkdir -m 1777 "$root/alertmanager"
}

# The tag is a digest of what goes in, so that a second run has nothing to do.
tag=$({
	cat deploy/standins/* go.mod && go version && "$pgbin/postgres" --version &&
		prometheus --version && prometheus-alertmanager --version
} 2>&1 | sha256sum | cut -c 1-12)

# standin NAME INSTRUCTION... builds one image from fill_NAME.
standin() {
	local name=$1 image=rondo-standin-$1:$tag root=$work/$1
	shift
	if [ -z "$(docker images --quiet "$image")" ]; then
		echo "building $image" >&2
		fill_base
		"fill_$name"
		tar -C "$root" -c --owner=0 --group=0 . | docker import "${@/#/--change=}" - "$image" >/dev/null
	fi
	echo "RONDO_${name^^}_IMAGE=$image"
}

standin go 'ENV PATH=/usr/local/go/bin:/bin GOPATH=/go GOCACHE=/go/cache GOPROXY=off GOTOOLCHAIN=local' 'LABEL rondo.standin=go'
standin nats 'ENV PATH=/usr/local/bin:/bin' 'ENTRYPOINT ["nats-server"]'
standin postgres "ENV PATH=/usr/local/bin:$pgbin:/bin PGDATA=/var/lib/postgresql/data" \
	'VOLUME /var/lib/postgresql/data' 'ENTRYPOINT ["docker-entrypoint.sh"]' 'CMD ["postgres"]'
standin prometheus 'USER 65534' 'ENTRYPOINT ["/usr/bin/prometheus"]'
standin alertmanager 'USER 65534' 'ENTRYPOINT ["/usr/bin/prometheus-alertmanager"]'

# Go's cache is addressed by content, so other builds with these flags can reuse what was compiled here.
[ ! -d "$gocache" ] || cp -rn "$gocache/." "$(go env GOCACHE)"
