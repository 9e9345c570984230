apiVersion: batch/v1
kind: Job
metadata: {name: indexed}
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 2
  backoffLimitPerIndex: 1
  ttlSecondsAfterFinished: 10
  podFailurePolicy: {rules: [{action: FailIndex, onExitCodes: {operator: In, values: [3]}}]}
  successPolicy: {rules: [{succeededIndexes: "0-1", succeededCount: 1}]}
  template:
    metadata: {annotations: {seatrial.io/run-for: 10s, seatrial.io/exit-code: "1"}}
    spec: {restartPolicy: Never, containers: [{name: app, image: "app:1", resources: {requests: {cpu: "1"}}}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: often}
spec:
  schedule: "* * * * *"
  timeZone: Europe/Paris
  concurrencyPolicy: Replace
  jobTemplate:
    spec:
      activeDeadlineSeconds: 50
      template:
        metadata: {annotations: {seatrial.io/run-for: 20s}}
        spec: {restartPolicy: OnFailure, containers: [{name: app, image: "app:1"}]}
