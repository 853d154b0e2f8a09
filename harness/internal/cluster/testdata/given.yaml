# Out of order on purpose: each object comes before what it needs.
- {apiVersion: example.test/v1, kind: Widget, metadata: {name: given, namespace: shop}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: clerk, namespace: shop}
  roleRef: {kind: ClusterRole, name: clerk}
  subjects: [{kind: ServiceAccount, name: clerk}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: clerk}
  rules:
    - {apiGroups: [""], resources: [pods, pods/status], verbs: [list]}
    - {nonResourceURLs: [/metrics], verbs: [get]}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: clerk, namespace: shop}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: guest, namespace: kube-system}}
- {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
- {apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {touched: "true"}}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.example.test}
  spec:
    group: example.test
    scope: Namespaced
    names: {plural: widgets, kind: Widget}
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
