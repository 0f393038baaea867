# Spark with profwrap in tini's place, and async-profiler. It profiles once spark.executorEnv.PROFWRAP_PROFILER is
# async-profiler.
#
#   make build && docker build -f dockerfiles/spark-async-profiler.Dockerfile -t spark-profiled bin
ARG BASE=docker.io/library/spark:4.0.0

FROM docker.io/library/maven:3-eclipse-temurin-17 AS tool
RUN mvn --batch-mode --quiet dependency:copy -Dartifact=tools.profiler:async-profiler:4.5 -DoutputDirectory=/async-profiler -Dmdep.stripVersion

FROM ${BASE}
COPY --from=tool /async-profiler /opt/async-profiler
COPY profwrap /usr/bin/tini
COPY profwrap /usr/bin/profwrap
