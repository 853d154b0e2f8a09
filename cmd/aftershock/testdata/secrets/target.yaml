version: 1
name: holder
suite: operator
objects:
  - apiVersion: v1
    kind: Secret
    metadata: {namespace: default, name: given}
    stringData: {password: in-the-target, token: "${env.PASSWORD}"}
