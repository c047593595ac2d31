# From the repository's root: docker build -f docker/Dockerfile -t sectional .
# BASE_IMAGE may be any image of Debian 12.
ARG BASE_IMAGE=docker.io/library/debian:12-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /src
COPY scripts/install-packages scripts/packages.txt scripts/
RUN scripts/install-packages build
COPY . .
RUN cmake --preset release -DBUILD_TESTING=OFF \
    && cmake --build --preset release --target sectional \
    && strip -o /usr/local/bin/sectional build/sectional

FROM ${BASE_IMAGE}
COPY scripts/install-packages scripts/packages.txt /tmp/setup/
# The health checks that people write for CouchDB's image use curl.
RUN /tmp/setup/install-packages runtime \
    && apt-get install --yes --no-install-recommends curl \
    && apt-get clean \
    && rm -rf /tmp/setup /var/lib/apt/lists/* \
    && groupadd --gid 5984 sectional \
    && useradd --uid 5984 --gid sectional --no-create-home --shell /usr/sbin/nologin sectional \
    && install -d -o sectional -g sectional /data /opt/couchdb/data /opt/couchdb/etc/local.d
COPY --from=build /usr/local/bin/sectional /usr/local/bin/sectional
COPY docker/entrypoint docker/healthcheck /usr/local/bin/
# Fails the build if the runtime packages lack a library that the binary needs.
RUN sectional --version

USER 5984:5984
VOLUME /data
EXPOSE 5984
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["healthcheck"]
ENTRYPOINT ["entrypoint"]
