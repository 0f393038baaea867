# profwrap alone, for `COPY --from` and for an init container that runs `profwrap install`.
#
#   make build && docker build -f dockerfiles/profwrap.Dockerfile -t profwrap bin
ARG BASE=scratch
FROM ${BASE}

COPY profwrap /profwrap
USER 65532:65532
ENTRYPOINT ["/profwrap"]
