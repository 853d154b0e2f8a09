# The test adds the image and the timings.
version: 1
name: copier
suite: operator
roles:
  operator:
    image: IMAGE
    args: ["${option.quirk}"]
    ports: {health: 8081}
    ready: {port: health, path: /healthz}
    identity: {service-account: default/copier}
options:
  quirk: {default: none}
objects:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: copier}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: copier}
    rules:
      - {apiGroups: ["", coordination.k8s.io], resources: [configmaps, secrets, leases], verbs: ["*"]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: copier}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: copier}
    subjects: [{kind: ServiceAccount, namespace: default, name: copier}]
