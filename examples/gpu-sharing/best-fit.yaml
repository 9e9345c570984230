apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
percentageOfNodesToScore: 100
profiles:
- plugins:
    multiPoint:
      enabled: [{name: GpuShare}]
    score:
      disabled: [{name: "*"}]
      enabled: [{name: GpuShare}]
  pluginConfig:
  - name: GpuShare
    args: {scoring: BestFit}
  # GpuShare counts the cards in its place.
  - name: NodeResourcesFit
    args: {ignoredResources: [nvidia.com/gpu]}
