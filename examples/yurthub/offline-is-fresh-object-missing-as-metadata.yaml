version: 1
name: offline-is-fresh-object-missing-as-metadata
suite: cache
summary: Shrunk from the 58 steps of seed-1-run-17; it violated offline-is-fresh/object missing as metadata in 10 of 10 runs.
reproduces:
  violates: [offline-is-fresh]
  may-violate: [list-is-complete]
steps:
  - create: {resource: nodes, name: edge-1.example.com, fields: spec.unschedulable=true}
  - create: {resource: nodes, name: edge, fields: spec.unschedulable=true}
  - list: {resource: nodes, format: protobuf}
  - hold-request: {name: trap-2, link: cache-apiserver, verb: get, resource: nodes, when: before}
  - get: {resource: nodes, name: edge, format: metadata}
  - await-hit: {name: trap-2, within: 6s}
  - settle: {}
  - release: {name: trap-2}
  - await-online: {}
  - settle: {}
  - partition: {link: cache-apiserver, mode: refuse}
  - await-offline: {}
  - list: {resource: nodes, format: protobuf}
  - list: {resource: nodes, name: edge, format: metadata}
