# JDK Mission Control's own reader.
for artifact in flightrecorder common; do
  from_maven "org.openjdk.jmc:$artifact:9.1.0"
done
from_maven org.lz4:lz4-java:1.8.0
from_maven org.owasp.encoder:encoder:1.3.1
provide jmc "$PREFIX"
