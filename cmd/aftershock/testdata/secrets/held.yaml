version: 1
name: held
suite: operator
steps:
  - apply:
      object:
        apiVersion: v1
        kind: Secret
        metadata:
          name: login
          annotations:
            kubectl.kubernetes.io/last-applied-configuration: '{"kind":"Secret","stringData":{"password":"applied-before"}}'
        stringData: {password: in-the-workload, token: "${env.PASSWORD}", kind: configmaps, verb: create}
  - patch: {kind: Secret, name: login, merge: {data: {other: aW4tYS1wYXRjaA==}}}
  - await: {kind: Secret, name: login, field: data.token, equals: "${env.ENCODED}"}
  - await: {kind: Secret, name: given, field: data.token, equals: "${env.ENCODED}"}
  - apply:
      object:
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: copies}
        data: {all: "in-the-workload in-a-patch in-the-target applied-before ${env.PASSWORD}"}
  - apply: {object: {apiVersion: example.aftershock.test/v1, kind: Database, metadata: {name: orders}, spec: {}}}
  - await: {kind: Database, name: orders, condition: Ready}
  - crash: {node: operator}
