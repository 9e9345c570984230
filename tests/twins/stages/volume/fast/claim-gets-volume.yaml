apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: claim-gets-volume
spec:
  resourceRef: {apiGroup: v1, kind: PersistentVolumeClaim}
  selector:
    matchExpressions:
      - cel: {expression: "!has(self.spec.volumeName)"}
  steps:
    - apply:
        template: |
          apiVersion: v1
          kind: PersistentVolume
          metadata: {name: for-{{ .metadata.name }}}
          spec:
            storageClassName: staged
            accessModes: [ReadWriteOnce]
            capacity: {storage: {{ .spec.resources.requests.storage }}}
            hostPath: {path: /staged}
            claimRef: {namespace: {{ .metadata.namespace }}, name: {{ .metadata.name }}, uid: {{ .metadata.uid }}}
    - patch:
        root: spec
        template: "volumeName: for-{{ .metadata.name }}"
