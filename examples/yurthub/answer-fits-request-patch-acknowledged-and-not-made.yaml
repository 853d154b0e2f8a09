version: 1
name: answer-fits-request-patch-acknowledged-and-not-made
suite: cache
summary: Shrunk from the 35 steps of seed-1-run-13; it violated answer-fits-request/patch acknowledged and not made in 10 of 10 runs.
reproduces:
  violates: [answer-fits-request]
steps:
  - create: {resource: gateways, name: a, namespace: kube-public, labels: app.kubernetes.io/name=}
  - create: {resource: gateways, name: a, namespace: kube-node-lease, labels: app.kubernetes.io/name=web-2}
  - watch: {resource: gateways, namespace: "*", client: kube-proxy, streaming: true}
  - settle: {}
  - delete: {resource: gateways, name: a, namespace: kube-node-lease}
  - stop-apiserver: {}
  - await-offline: {}
  - patch: {resource: gateways, name: a, namespace: kube-public, labels: app.kubernetes.io/name=web, client: kube-proxy}
