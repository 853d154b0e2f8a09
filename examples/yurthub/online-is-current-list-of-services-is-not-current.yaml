version: 1
name: online-is-current-list-of-services-is-not-current
suite: cache
summary: Shrunk from the 46 steps of seed-1-run-32; it violated online-is-current/list of services is not current in 10 of 10 runs.
reproduces:
  violates: [online-is-current]
  may-violate: [cache-converges, list-is-complete, memory-matches-disk, offline-is-fresh]
steps:
  - create: {resource: services, name: c, kilobytes: 5}
  - create: {resource: services, name: b}
  - create: {resource: services, name: b, namespace: default-2}
  - watch: {resource: services, client: kube-proxy, format: protobuf}
  - settle: {}
  - watch: {resource: services, client: kube-proxy, format: protobuf, from: latest}
  - hold-disk: {name: trap-1, node: cache, op: write, nth: 2, when: after}
  - list: {resource: services, client: kube-proxy, format: protobuf}
  - await-hit: {name: trap-1, within: 6s}
  - truncate-files: {node: cache, path: "**/c", size: 40}
  - update: {resource: services, name: b, namespace: default-2}
  - settle: {}
  - release: {name: trap-1}
  - await-online: {}
  - update: {resource: services, name: b, namespace: default-2}
  - watch: {resource: services, client: kube-proxy, format: protobuf}
  - settle: {}
  - partition: {link: cache-apiserver, mode: refuse}
  - await-offline: {}
  - list: {resource: services, client: kube-proxy, format: protobuf}
  - power-cut: {node: cache, keep: torn}
  - await-ready: {node: cache}
  - await-offline: {}
  - watch: {resource: services, client: kube-proxy, format: protobuf}
  - heal: {link: cache-apiserver}
  - await-online: {}
  - list: {resource: services, name: c, client: kube-proxy, format: protobuf}
