# The federated HPA controller, for any cluster that can reach the hub and the members. Set `image` to where you pushed
# the image of deploy/Dockerfile, name your members in `args`, then:
#   kubectl apply -f deploy/federate.yaml
#   kubectl -n seatrial create secret generic federation-kubeconfigs --from-file=hub --from-file=east --from-file=west
apiVersion: v1
kind: Namespace
metadata:
  name: seatrial
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: federate, namespace: seatrial}
spec:
  replicas: 2 # One leads, and one stands by.
  selector:
    matchLabels: {app.kubernetes.io/name: seatrial-federate}
  template:
    metadata:
      labels: {app.kubernetes.io/name: seatrial-federate}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: federate
          image: registry.example/seatrial:latest
          args:
            - federate
            - --kubeconfig=/kubeconfigs/hub
            - --member=east=/kubeconfigs/east
            - --member=west=/kubeconfigs/west
            - --listen=0.0.0.0:9378
            - --output=json
          ports:
            - {name: http, containerPort: 9378}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kubeconfigs, mountPath: /kubeconfigs, readOnly: true}
      volumes:
        - name: kubeconfigs
          secret: {secretName: federation-kubeconfigs, defaultMode: 0440}
