version: 1
name: informer-syncs-offline-streamed-list
suite: cache
summary: Shrunk from the 35 steps of seed-1-run-47; it violated informer-syncs-offline/streamed list in 10 of 10 runs.
reproduces:
  violates: [informer-syncs-offline]
  may-violate: [list-is-complete]
steps:
  - create: {resource: gateways, name: a.bak, labels: app=web, finalizer: true}
  - create: {resource: gateways, name: a, namespace: default-2, labels: app}
  - watch: {resource: gateways, namespace: "*", selector: app=, client: kubelet/v1.35.0}
  - settle: {}
  - get: {resource: gateways, name: a.bak, namespace: default-2, client: kube-proxy}
  - partition: {link: cache-apiserver, mode: refuse}
  - await-offline: {}
  - list: {resource: gateways, namespace: "*", selector: app=, page-size: 500}
  - list: {resource: gateways, name: a.bak}
  - watch: {resource: gateways, namespace: "*", selector: app=, streaming: true, timeout: 1s}
