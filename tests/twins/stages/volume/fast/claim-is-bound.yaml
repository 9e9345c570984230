apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: claim-is-bound
spec:
  resourceRef: {apiGroup: v1, kind: PersistentVolumeClaim}
  selector:
    matchExpressions:
      - cel: {expression: "self.status.phase != 'Bound'"}
      - cel: {expression: "has(self.spec.volumeName)"}
  next:
    statusTemplate: |
      phase: Bound
