from_conda openjdk=11
provide jdk11 "$PREFIX/lib/jvm"
