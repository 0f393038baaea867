from_conda openjdk=25.0.2
provide jdk25 "$PREFIX/lib/jvm"
