# shellcheck shell=bash
# An API server for the manifests in examples/kubernetes.

need_conda kubernetes kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16
