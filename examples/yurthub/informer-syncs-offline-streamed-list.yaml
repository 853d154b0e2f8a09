version: 1
name: informer-syncs-offline-streamed-list
suite: cache
summary: Shrunk from the 31 steps of seed-1-run-2; it violated informer-syncs-offline/streamed list in 10 of 10 runs.
reproduces:
  violates: [informer-syncs-offline]
steps:
  - list: {resource: nodes}
  - settle: {}
  - partition: {link: cache-apiserver, mode: refuse}
  - await-offline: {}
  - list: {resource: nodes}
  - watch: {resource: nodes, streaming: true}
