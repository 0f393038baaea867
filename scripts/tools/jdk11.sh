from_conda openjdk=11.0.30
provide jdk11 "$PREFIX/lib/jvm"
