version: 1
name: lost-file-shortens-list
suite: cache
summary: One object's file is lost, and the rest are served as the whole list.
reproduces:
  violates: [list-is-complete]
steps:
  - create: {resource: configmaps, name: a}
  - create: {resource: configmaps, name: b}
  - list: {resource: configmaps}
  - settle: {}
  - remove-files: {node: cache, path: "**/b"}
