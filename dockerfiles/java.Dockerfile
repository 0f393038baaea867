# A Java app under profwrap. Run `make build`, and then from the root of the checkout:
#
#   javac -d bin/app examples/java/Demo.java
#   docker build -f dockerfiles/java.Dockerfile -t profwrap-java bin
#   mkdir -m 777 out
#   docker run --read-only --tmpfs /tmp -v "$PWD/out:/profiles" -e PROFWRAP_DESTINATION=/profiles profwrap-java
#
# The base needs a Java runtime and nothing else: no JDK tools, no shell.
ARG BASE=docker.io/library/eclipse-temurin:21-jre
FROM ${BASE}

COPY profwrap /usr/bin/profwrap
COPY app /app
USER 10001:10001

ENTRYPOINT ["/usr/bin/profwrap", "--"]
CMD ["java", "-cp", "/app", "Demo"]
