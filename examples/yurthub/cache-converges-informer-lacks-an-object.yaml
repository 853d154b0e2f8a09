version: 1
name: cache-converges-informer-lacks-an-object
suite: cache
summary: Shrunk from the 41 steps of seed-1-run-38; it violated cache-converges/informer lacks an object in 10 of 10 runs.
reproduces:
  violates: [cache-converges]
  may-violate: [list-is-complete]
steps:
  - create: {resource: nodes, name: c}
  - watch: {resource: nodes}
  - settle: {}
  - create: {resource: nodes, name: d}
  - remove-files: {node: cache, path: "**/c"}
  - await-online: {}
  - settle: {}
  - partition: {link: cache-apiserver, mode: refuse}
