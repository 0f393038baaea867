# The sample Java app, profiled into a local S3 server. From the root of the checkout:
#
#   make build && javac -d bin/app examples/java/Demo.java
#   docker compose -f examples/compose/compose.yaml up --build --detach
#   docker compose -f examples/compose/compose.yaml stop app
#
# The run is then at http://localhost:8888/buckets/profiles/demo/.
services:
  app:
    build:
      context: ../../bin
      dockerfile: ../dockerfiles/java.Dockerfile
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 30s
    depends_on: [s3] # so that Compose stops the app first; until the server is up, files wait in the spool
    environment:
      PROFWRAP_DESTINATION: s3://profiles/demo
      PROFWRAP_INTERVAL: 15s
      PROFWRAP_STORE_AWS_ENDPOINT_URL: http://s3:8333
      PROFWRAP_STORE_AWS_ACCESS_KEY_ID: local
      PROFWRAP_STORE_AWS_SECRET_ACCESS_KEY: local-secret
  s3:
    image: docker.io/chrislusf/seaweedfs:latest
    command: server -s3 -dir=/data # It makes the bucket at the first upload.
    environment:
      AWS_ACCESS_KEY_ID: local
      AWS_SECRET_ACCESS_KEY: local-secret
    ports: ["127.0.0.1:8333:8333", "127.0.0.1:8888:8888"]
