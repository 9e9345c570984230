# A made-up hour: the rush begins five minutes after the hub has gone down.
apiVersion: seatrial.io/v1alpha1
kind: Load
metadata: {name: checkout, namespace: shop}
spec:
  target: {kind: Deployment, name: checkout}
  cpu:
  - {at: 0s, value: "1.8"}
  - {at: 5m, value: "3.6"}
  - {at: 15m, value: "7.2"}
  - {at: 20m, value: "12.6"}
  - {at: 40m, value: "5.4"}
  - {at: 50m, value: "1.8"}
  - {at: 60m, value: "1.8"}
---
apiVersion: seatrial.io/v1alpha1
kind: Outage
metadata: {name: hub-down}
spec: {of: hub, from: 10m, to: 30m}
