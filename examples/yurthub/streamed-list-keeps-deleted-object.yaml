version: 1
name: streamed-list-keeps-deleted-object
suite: cache
summary: A streamed list leaves out a deleted object, which is then served offline.
reproduces:
  violates: [deleted-stays-deleted]
steps:
  - create: {resource: configmaps, name: a}
  - create: {resource: configmaps, name: b}
  - list: {resource: configmaps}
  - settle: {}
  - delete: {resource: configmaps, name: b}
  - watch: {resource: configmaps, streaming: true}
