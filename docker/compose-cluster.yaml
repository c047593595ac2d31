# An etcd and three nodes. From the repository's root:
#
#   COUCHDB_USER=admin COUCHDB_PASSWORD=secret CLUSTER_SECRET=change-me \
#     docker compose -f docker/compose-cluster.yaml up --build
name: sectional-cluster

x-node: &node
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    COUCHDB_USER: ${COUCHDB_USER:?Set COUCHDB_USER}
    COUCHDB_PASSWORD: ${COUCHDB_PASSWORD:?Set COUCHDB_PASSWORD}
    SECTIONAL_CLUSTER_SECRET: ${CLUSTER_SECRET:?Set CLUSTER_SECRET}
  entrypoint:
    - sectional
    - serve
    - --data=/data
    - --bind=0.0.0.0
    - --etcd=http://etcd:2379
  depends_on: [etcd]
  restart: unless-stopped

services:
  etcd:
    build:
      context: .
      dockerfile: etcd.Dockerfile
    command:
      - --listen-client-urls=http://0.0.0.0:2379
      - --advertise-client-urls=http://etcd:2379
      - --auto-compaction-retention=1h
    volumes: ['etcd:/data']
    restart: unless-stopped
  node1:
    <<: *node
    command: ['--node=node1', '--advertise=http://node1:5984']
    ports: ['127.0.0.1:5984:5984']
    volumes: ['node1:/data']
  node2:
    <<: *node
    command: ['--node=node2', '--advertise=http://node2:5984']
    ports: ['127.0.0.1:5985:5984']
    volumes: ['node2:/data']
  node3:
    <<: *node
    command: ['--node=node3', '--advertise=http://node3:5984']
    ports: ['127.0.0.1:5986:5984']
    volumes: ['node3:/data']

volumes:
  etcd:
  node1:
  node2:
  node3:
