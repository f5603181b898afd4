# What TestCluster adds to the shipped overlays: a way in for the auditor, and
# room for the database among eighteen containers on a small machine.
services:
  postgres:
    ports: ["127.0.0.1:${POSTGRES_PORT}:5432"]
    cpu_shares: 8192
    healthcheck: {interval: 10s}
  sandbox:
    healthcheck: {interval: 10s}
