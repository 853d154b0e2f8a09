version: 1
name: deleted-stays-deleted-left-out-of-a-streamed-list
suite: cache
summary: Shrunk from the 54 steps of seed-1-run-46; it violated deleted-stays-deleted/left out of a streamed list in 10 of 10 runs.
reproduces:
  violates: [deleted-stays-deleted]
steps:
  - create: {resource: nodes, name: b}
  - create: {resource: nodes, name: d}
  - watch: {resource: nodes, streaming: true}
  - settle: {}
  - patch: {resource: nodes, name: b, dry-run: true}
  - end-watch: {link: cache-apiserver}
  - delete: {resource: nodes, name: b}
  - await-online: {}
  - settle: {}
  - partition: {link: cache-apiserver, mode: refuse}
  - await-offline: {}
  - list: {resource: nodes}
