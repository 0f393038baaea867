from_maven com.etsy:statsd-jvm-profiler:2.0.0:jar:jar-with-dependencies
provide statsd-jvm "$PREFIX/statsd-jvm-profiler-2.0.0-jar-with-dependencies.jar"
