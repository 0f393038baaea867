from_debian containerd containernetworking-plugins catatonit
provide cluster-runtime "$PREFIX/usr"
