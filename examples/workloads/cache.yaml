version: 1
name: cache-workload
suite: cache
summary: Ordinary work with no fault, for sweep. An object is cached, changed and cached again.
steps:
  - create: {resource: configmaps, name: settings}
  - list: {resource: configmaps}
  - settle: {}
  - update: {resource: configmaps, name: settings}
  - get: {resource: configmaps, name: settings}
  - settle: {}
