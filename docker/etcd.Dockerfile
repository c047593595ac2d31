# Debian's etcd, which is the one that the tests run.
ARG BASE_IMAGE=docker.io/library/debian:12-slim

FROM ${BASE_IMAGE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends etcd-server \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o etcd -g etcd /data
USER etcd
VOLUME /data
ENTRYPOINT ["etcd", "--data-dir=/data/etcd"]
