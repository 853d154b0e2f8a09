version: 1
name: offline-get-pins-memory
suite: cache
summary: An offline get puts a Node into memory, where a watch of all Nodes never updates it.
reproduces:
  violates: [memory-matches-disk, offline-is-fresh]
steps:
  - create: {resource: nodes, name: a}
  - watch: {resource: nodes}
  - settle: {}
  - partition: {link: cache-apiserver, mode: refuse}
  - await-offline: {}
  - get: {resource: nodes, name: a}
  - heal: {link: cache-apiserver}
  - await-online: {}
  - update: {resource: nodes, name: a}
  - await-watch: {}
