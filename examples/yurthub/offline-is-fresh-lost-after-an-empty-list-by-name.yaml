version: 1
name: offline-is-fresh-lost-after-an-empty-list-by-name
suite: cache
summary: Shrunk from the 61 steps of seed-1-run-4; it violated offline-is-fresh/lost after an empty list by name in 10 of 10 runs.
reproduces:
  violates: [offline-is-fresh]
  may-violate: [list-is-complete]
steps:
  - create: {resource: pods, name: a.tmp, labels: app=web-2}
  - create: {resource: pods, name: tmp-a, labels: app=web-2}
  - list: {resource: pods, namespace: "*", client: kube-proxy, format: protobuf}
  - request-token: {service-account: app, namespace: edge, lifetime: 13m, client: kube-proxy}
  - settle: {}
  - list: {resource: pods, name: a.json, client: kube-proxy, format: protobuf, resource-version: any}
  - fail-request: {name: trap-1, link: cache-apiserver, verb: patch, resource: pods, status: 504, times: 2}
  - patch: {resource: pods, name: tmp-a, labels: app=web, status: true, client: kube-proxy, format: protobuf}
  - await-hit: {name: trap-1, within: 6s}
  - delete: {resource: pods, name: tmp-a}
  - patch: {resource: pods, name: a.tmp, labels: app=web-2, client: kube-proxy, format: protobuf}
  - release: {name: trap-1}
  - await-online: {}
  - settle: {}
