# Goes last, after both deploy/production/compose.yml and deploy/cluster/compose.yml.
# It gives every node the users, and puts the routes behind TLS and a password.

x-node: &node
  command: [--config=deploy/cluster/production.conf, --store_dir=/data]
  volumes:
    - {type: bind, read_only: true, source: "${RONDO_SECRETS:-./secrets}/nats", target: /rondo/secrets/nats}

services:
  nats: *node
  nats-2: *node
  nats-3: *node
