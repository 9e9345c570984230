apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: volume-is-bound
spec:
  resourceRef: {apiGroup: v1, kind: PersistentVolume}
  selector:
    matchExpressions:
      - cel: {expression: "self.status.phase != 'Bound'"}
      - cel: {expression: "has(self.spec.claimRef)"}
  next:
    statusTemplate: |
      phase: Bound
