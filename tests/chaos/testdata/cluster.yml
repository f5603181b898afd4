# What TestCluster adds to the shipped overlays: a way in for the auditor.
services:
  postgres:
    ports: ["127.0.0.1:${POSTGRES_PORT}:5432"]
