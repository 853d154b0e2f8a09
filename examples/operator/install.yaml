# The example operator's install manifest, as any operator ships one.
apiVersion: v1
kind: Namespace
metadata: {name: database-system}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.aftershock.test}
spec:
  group: example.aftershock.test
  scope: Namespaced
  names: {kind: Database, listKind: DatabaseList, plural: databases, singular: database}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                backup: {type: object, properties: {enabled: {type: boolean}}}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: database-system, name: operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: database-operator}
rules:
  - {apiGroups: [example.aftershock.test], resources: [databases, databases/status], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: database-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: database-operator}
subjects: [{kind: ServiceAccount, namespace: database-system, name: operator}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: database-system, name: database-operator}
spec:
  replicas: 2
  selector: {matchLabels: {app: database-operator}}
  template:
    metadata: {labels: {app: database-operator}}
    spec:
      serviceAccountName: operator
      securityContext: {runAsUser: 65532}
      containers:
        - name: manager
          image: localhost/aftershock/example-operator
          args: ["--listen=:8081"]
          ports: [{name: health, containerPort: 8081}]
          readinessProbe: {httpGet: {port: health, path: /healthz}}
