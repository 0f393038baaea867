# Spark with Nsight Systems around each executor. For RAPIDS, BASE is your image with CUDA and the RAPIDS jar. It
# profiles once spark.executorEnv.PROFWRAP_PROFILER is nsys.
#
#   make build && docker build -f dockerfiles/spark-nsys.Dockerfile --build-arg BASE=my-rapids-image -t spark-nsys bin
ARG BASE=docker.io/library/spark:4.0.0

# conda-forge's Nsight Compute carries the whole nsys command line.
FROM docker.io/mambaorg/micromamba:2 AS tool
USER root
RUN micromamba create --yes --prefix /nsys --channel conda-forge nsight-compute=2026.1.0.9

FROM ${BASE}
USER root
# Without libdw1, nsys leaves a .qdstrm in place of a report.
RUN apt-get update && apt-get install -y --no-install-recommends libdw1 && rm -rf /var/lib/apt/lists/*
USER 185
COPY --from=tool /nsys/nsight-compute-2026.1.0/host /opt/nvidia/nsight-compute/2026.1.0/host
COPY profwrap /usr/bin/tini
COPY profwrap /usr/bin/profwrap
