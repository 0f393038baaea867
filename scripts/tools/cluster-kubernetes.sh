from_conda kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16
provide cluster-kubernetes "$PREFIX/bin"
