# From the repository's root:
#
#   docker build -f deploy/Dockerfile --target collector -t matchspool-collector .
#   docker build -f deploy/Dockerfile --target aggregator -t matchspool-aggregator .

# The base needs glibc and libgcc, no older than the builder's, and nothing else.
ARG RUST_IMAGE=rust:1.95-bookworm
ARG BASE_IMAGE=gcr.io/distroless/cc-debian12:nonroot

FROM ${RUST_IMAGE} AS build
# A binary in the build context, such as dist/matchspool, to use instead of compiling. RUST_IMAGE then needs only a
# shell and CA certificates.
ARG PREBUILT
WORKDIR /src
COPY . .
RUN set -e; \
    [ -n "$PREBUILT" ] || cargo build --profile dist --locked --bin matchspool; \
    install -D "${PREBUILT:-target/dist/matchspool}" /out/matchspool; \
    mkdir -p /out/volume/data; \
    chmod 700 /out/volume/data; \
    rm -rf target

FROM ${BASE_IMAGE} AS base
LABEL org.opencontainers.image.licenses=MIT
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/LICENSE /usr/share/doc/matchspool/
COPY --from=build /out/matchspool /usr/local/bin/
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /out/volume/ /
USER 65532:65532
ENV MATCHSPOOL_DATA_DIR=/data MATCHSPOOL_SPOOL_DIR=/data/outbox
VOLUME /data
STOPSIGNAL SIGTERM
ENTRYPOINT ["/usr/local/bin/matchspool"]

FROM base AS aggregator
LABEL org.opencontainers.image.title=matchspool-aggregator
ENV MATCHSPOOL_INTAKE_LISTEN=0.0.0.0:7420 MATCHSPOOL_API_LISTEN=0.0.0.0:7421
EXPOSE 7420 7421
HEALTHCHECK --interval=5s --timeout=5s --start-period=1m CMD ["/usr/local/bin/matchspool", "health", "aggregator"]
CMD ["aggregator"]

FROM base AS collector
LABEL org.opencontainers.image.title=matchspool-collector
ENV MATCHSPOOL_GRPC_LISTEN=0.0.0.0:7410 MATCHSPOOL_HTTP_LISTEN=0.0.0.0:7411
EXPOSE 7410 7411
HEALTHCHECK --interval=5s --timeout=5s --start-period=1m CMD ["/usr/local/bin/matchspool", "health", "collector"]
CMD ["collector"]
