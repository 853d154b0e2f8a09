# The API server quotes a value of the wrong type.
version: 1
name: refused
suite: operator
steps:
  - apply: {object: {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {pin: 73519264}}}
