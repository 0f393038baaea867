#!/bin/bash
# Starts an executor from the variables that Spark sets, in the shape of Spark's own entrypoint, which its Python
# package does not ship.
options=()
for name in "${!SPARK_JAVA_OPT_@}"; do options+=("${!name}"); done

case "$1" in
  executor)
    CMD=(
      ${JAVA_HOME}/bin/java
      "${options[@]}" "-Xmx$SPARK_EXECUTOR_MEMORY" -cp "$SPARK_HOME/jars/*"
      org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend
      --app-id "$SPARK_APPLICATION_ID" --executor-id "$SPARK_EXECUTOR_ID" --podName "$SPARK_EXECUTOR_POD_NAME"
      --driver-url "$SPARK_DRIVER_URL" --hostname "$SPARK_EXECUTOR_POD_IP"
      --cores "$SPARK_EXECUTOR_CORES" --resourceProfileId "$SPARK_RESOURCE_PROFILE_ID"
    )
    ;;
esac

exec /usr/bin/tini -s -- "${CMD[@]}"
