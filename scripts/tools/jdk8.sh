from_conda openjdk=8.0.472
provide jdk8 "$PREFIX"
