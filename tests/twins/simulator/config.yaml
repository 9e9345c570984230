apiVersion: kube-scheduler-simulator-config/v1alpha1
kind: SimulatorConfiguration
corsAllowedOriginList: ["http://localhost:3000"]
kubeSchedulerConfigPath: ""
replayEnabled: false
recordFilePath: /nowhere.jsonl
