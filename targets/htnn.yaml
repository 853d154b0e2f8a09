# HTNN's consumer reconciler as the controller, and its consumer table and auth filters as the gateway. Its resource is
# the suite's default. docs/real-systems.md says what the images hold, and has the results.
version: 1
name: htnn
suite: consumers
roles:
  controller:
    image: localhost/htnn-controller
    replicas: 2
    env: {KUBECONFIG: /etc/kubeconfig}
    ports: {health: 8081}
    ready: {port: health, path: /healthz}
    identity: {service-account: istio-system/controller}
    files:
      - {path: /etc/kubeconfig, content: "${kubeconfig}"}
  gateway:
    image: localhost/htnn-gateway
    env: {KUBECONFIG: /etc/kubeconfig}
    ports: {http: 8080}
    ready: {port: http}
    identity: {service-account: istio-system/gateway}
    files:
      - {path: /etc/kubeconfig, content: "${kubeconfig}"}

settings:
  lease: istio-system/htnn-controller
  # It serves a consumer for as long as the object exists.
  finalizers: "false"

timings:
  # It has no periodic pass.
  calm: 1s
  # A leader that loses the API server exits after 3 s, so its informers' back-off does not grow long.
  patience: 15s
  settle-under-fault: 1s

objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: consumers.htnn.mosn.io}
    spec:
      group: htnn.mosn.io
      scope: Namespaced
      names: {kind: Consumer, plural: consumers}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  # The controller publishes its table in one of these.
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: envoyfilters.networking.istio.io}
    spec:
      group: networking.istio.io
      scope: Namespaced
      names: {kind: EnvoyFilter, plural: envoyfilters}
      versions:
        - name: v1alpha3
          served: true
          storage: true
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}

  - {apiVersion: v1, kind: Namespace, metadata: {name: istio-system}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {namespace: istio-system, name: controller}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {namespace: istio-system, name: gateway}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: htnn-controller}
    rules:
      - {apiGroups: [htnn.mosn.io], resources: [consumers], verbs: [list, watch]}
      - {apiGroups: [htnn.mosn.io], resources: [consumers/status], verbs: [update]}
      - {apiGroups: [networking.istio.io], resources: [envoyfilters], verbs: [list, watch, create, update, delete]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: htnn-controller}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: htnn-controller}
    subjects: [{kind: ServiceAccount, namespace: istio-system, name: controller}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {namespace: istio-system, name: gateway}
    rules:
      - {apiGroups: [networking.istio.io], resources: [envoyfilters], verbs: [list, watch]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {namespace: istio-system, name: gateway}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gateway}
    subjects: [{kind: ServiceAccount, namespace: istio-system, name: gateway}]
