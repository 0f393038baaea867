# Spark with Nsight Systems around each executor. For RAPIDS, BASE is your image with CUDA and the RAPIDS jar. It
# profiles once spark.executorEnv.PROFWRAP_PROFILER is nsys.
#
#   make build && docker build -f dockerfiles/spark-nsys.Dockerfile --build-arg BASE=my-rapids-image -t spark-nsys bin
ARG BASE=docker.io/library/spark:4.0.0

FROM docker.io/mambaorg/micromamba:2 AS tool
USER root
RUN micromamba create --yes --prefix /nsys --channel conda-forge nsight-compute=2026.1.0.9

FROM ${BASE}
COPY --from=tool /nsys /opt/nsys
COPY profwrap /usr/bin/tini
COPY profwrap /usr/bin/profwrap
