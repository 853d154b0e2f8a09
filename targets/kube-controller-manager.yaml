# The Deployment and ReplicaSet controllers of the real kube-controller-manager.
# Use --cluster lite: kind has a controller manager of its own, which would do the same work.
version: 1
name: kube-controller-manager
suite: operator

roles:
  operator:
    image: localhost/aftershock/kube-controller-manager
    args:
      - --controllers=deployment-controller,replicaset-controller
      - --leader-elect=false
      - --secure-port=0
    identity: {service-account: controllers/manager}

settings:
  # Deployments are the controllers' own to report on.
  stand-ins: garbage-collector pods
  # A template that a stall has hidden gets no revision.
  mask: |
    deployments metadata.annotations.deployment.kubernetes.io/revision
    replicasets metadata.annotations.deployment.kubernetes.io/revision

known:
  same-end-state/deployments.apps status.conditions[Progressing].message differs: >-
    If it dies between making a ReplicaSet and saying so, the condition can go on naming the old one.

timings:
  calm: 500ms
  patience: 5s

objects:
  - {apiVersion: v1, kind: Namespace, metadata: {name: controllers}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {namespace: controllers, name: manager}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: manager-deployments}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:controller:deployment-controller"}
    subjects: [{kind: ServiceAccount, namespace: controllers, name: manager}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: manager-replicasets}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:controller:replicaset-controller"}
    subjects: [{kind: ServiceAccount, namespace: controllers, name: manager}]
