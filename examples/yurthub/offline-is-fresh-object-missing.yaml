version: 1
name: offline-is-fresh-object-missing
suite: cache
summary: Shrunk from the 51 steps of seed-1-run-31; it violated offline-is-fresh/object missing in 10 of 10 runs.
reproduces:
  violates: [offline-is-fresh]
  may-violate: [list-is-complete, stored-stays-readable]
steps:
  - create: {resource: configmaps, name: edge-1.example.com, namespace: default-2, labels: app.kubernetes.io/name=}
  - create: {resource: configmaps, name: edge-1.example.com}
  - create: {resource: configmaps, name: edge-1, labels: app.kubernetes.io/name=web}
  - list: {resource: configmaps, namespace: "*", selector: "app.kubernetes.io/name,app.kubernetes.io/name!=web-2", field-selector: metadata.name=edge-1.example.com}
  - request-token: {service-account: app, lifetime: 13h}
  - settle: {}
  - create: {resource: configmaps, name: edge-1, namespace: default-2, labels: app.kubernetes.io/name=web}
  - latency: {link: cache-apiserver, delay: 52ms, jitter: 26ms}
  - list: {resource: configmaps, namespace: "*", selector: "app.kubernetes.io/name,app.kubernetes.io/name!=web-2", field-selector: metadata.name=edge-1.example.com}
  - heal: {link: cache-apiserver}
  - await-online: {}
  - settle: {}
