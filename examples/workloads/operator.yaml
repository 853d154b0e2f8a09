version: 1
name: databases
suite: operator
summary: One database ends its backups in two steps, and another comes, goes and comes back.
steps:
  - apply:
      object:
        apiVersion: example.aftershock.test/v1
        kind: Database
        metadata: {name: orders}
        spec: {backup: {enabled: true}}
  - await: {kind: Database, name: orders, condition: Ready}
  - patch: {kind: Database, name: orders, merge: {spec: {backup: {enabled: false}}}}
  - await: {kind: Database, name: orders, condition: Ready}
  - patch: {kind: Database, name: orders, merge: {spec: {backup: null}}}
  - await: {kind: Database, name: orders, condition: Ready}
  - apply:
      object:
        apiVersion: example.aftershock.test/v1
        kind: Database
        metadata: {name: scratch}
        spec: {}
  - await: {kind: Database, name: scratch, condition: Ready}
  - delete: {kind: Database, name: scratch}
  - await: {kind: Database, name: scratch, gone: true}
  - apply:
      object:
        apiVersion: example.aftershock.test/v1
        kind: Database
        metadata: {name: scratch}
        spec: {}
  - await: {kind: Database, name: scratch, condition: Ready}
