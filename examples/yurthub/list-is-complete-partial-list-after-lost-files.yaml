version: 1
name: list-is-complete-partial-list-after-lost-files
suite: cache
summary: Shrunk from the 46 steps of seed-1-run-2; it violated list-is-complete/partial list after lost files in 10 of 10 runs.
reproduces:
  violates: [list-is-complete]
  may-violate: [cache-converges]
steps:
  - create: {resource: nodes, name: edge-1.example.com}
  - create: {resource: nodes, name: edge-10, finalizer: true}
  - watch: {resource: nodes}
  - settle: {}
  - patch: {resource: nodes, name: edge-1.example.com}
  - remove-files: {node: cache, path: "**/edge-1.example.com"}
  - settle: {}
  - partition: {link: cache-apiserver, mode: refuse}
  - await-offline: {}
  - list: {resource: nodes}
