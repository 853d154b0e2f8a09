version: 1
name: power-cut-empties-list
suite: cache
summary: A power cut undoes the renames of a list that was stored and quiet.
reproduces:
  violates: [offline-is-fresh, list-is-complete]
steps:
  - create: {resource: configmaps, name: settings}
  - list: {resource: configmaps}
  - settle: {}
  - power-cut: {node: cache}
