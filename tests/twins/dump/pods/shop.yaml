apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    name: web
    namespace: shop
    resourceVersion: '71'
    uid: uid-web
  spec:
    containers:
    - image: example.com/web
      name: web
      resources:
        requests:
          cpu: 250m
          memory: 129M
    - image: example.com/proxy
      name: proxy
      resources:
        requests:
          cpu: '0.1'
          memory: 64Mi
    nodeName: north
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    name: db
    namespace: shop
    resourceVersion: '71'
    uid: uid-db
  spec:
    containers:
    - image: example.com/db
      name: db
      resources:
        requests:
          cpu: '1'
          memory: 1Gi
    initContainers:
    - image: example.com/restore
      name: restore
      resources:
        requests:
          cpu: '2'
          memory: 512Mi
    nodeName: south
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    name: done
    namespace: shop
    resourceVersion: '71'
    uid: uid-done
  spec:
    containers:
    - image: example.com/report
      name: report
      resources:
        requests:
          cpu: '1'
          memory: 1Gi
    nodeName: south
  status:
    phase: Succeeded
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    name: new
    namespace: shop
    resourceVersion: '71'
    uid: uid-new
  spec:
    containers:
    - image: example.com/web
      name: web
      resources:
        requests:
          cpu: 500m
          memory: 1Gi
  status:
    phase: Pending
kind: List
