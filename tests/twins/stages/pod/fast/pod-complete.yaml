apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-complete
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: '.status.phase', operator: In, values: ["Running"]}
      - {key: '.metadata.ownerReferences.[].kind', operator: In, values: ["Job"]}
  next:
    statusTemplate: |
      phase: Succeeded
