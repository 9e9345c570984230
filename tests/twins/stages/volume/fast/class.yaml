apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: staged
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: kwok.x-k8s.io/volume
