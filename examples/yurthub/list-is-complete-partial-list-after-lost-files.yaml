version: 1
name: list-is-complete-partial-list-after-lost-files
suite: cache
summary: Shrunk from the 41 steps of seed-1-run-38; it violated list-is-complete/partial list after lost files in 10 of 10 runs.
reproduces:
  violates: [list-is-complete]
  may-violate: [cache-converges]
steps:
  - create: {resource: nodes, name: b}
  - create: {resource: nodes, name: a}
  - create: {resource: nodes, name: c}
  - watch: {resource: nodes}
  - settle: {}
  - create: {resource: nodes, name: d}
  - remove-files: {node: cache, path: "**/c"}
  - await-online: {}
  - settle: {}
  - partition: {link: cache-apiserver, mode: refuse}
  - await-offline: {}
  - list: {resource: nodes}
