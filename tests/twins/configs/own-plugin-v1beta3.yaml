apiVersion: kubescheduler.config.k8s.io/v1beta3
kind: KubeSchedulerConfiguration
profiles:
  - plugins:
      score: {enabled: [{name: CoolestNode}], disabled: [{name: "*"}]}
    pluginConfig: [{name: CoolestNode, args: {degrees: 40}}]
