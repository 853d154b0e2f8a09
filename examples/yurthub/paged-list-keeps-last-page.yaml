version: 1
name: paged-list-keeps-last-page
suite: cache
summary: Each page of a list replaces the one before, so only the last is served offline.
reproduces:
  violates: [offline-is-fresh, list-is-complete]
steps:
  - create: {resource: configmaps, name: a}
  - create: {resource: configmaps, name: b}
  - list: {resource: configmaps, page-size: 1}
