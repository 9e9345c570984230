apiVersion: kubescheduler.config.k8s.io/v1beta2
kind: KubeSchedulerConfiguration
extenders:
  - urlPrefix: http://127.0.0.1:9/cards
    filterVerb: filter
    bindVerb: bind
    nodeCacheCapable: true
    managedResources: [{name: example.com/card, ignoredByScheduler: true}]
