from_go github.com/fsouza/fake-gcs-server@v1.56.1
provide fake-gcs-server "$PREFIX/fake-gcs-server"
