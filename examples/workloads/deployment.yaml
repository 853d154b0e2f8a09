version: 1
name: deployment
suite: operator
summary: A Deployment is created, rolled, scaled and deleted. It is for the target kube-controller-manager.
steps:
  - apply:
      object:
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          replicas: 1
          # An old ReplicaSet is a record of what the controller saw, which a stall rightly changes.
          revisionHistoryLimit: 0
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec: {containers: [{name: web, image: "localhost/web:1"}]}
  - await: {kind: Deployment, name: web, field: status.availableReplicas, equals: 1}
  - patch: {kind: Deployment, name: web, merge: {spec: {template: {spec: {containers: [{name: web, image: "localhost/web:2"}]}}}}}
  - await: {kind: Deployment, name: web, field: 'status.conditions[?(@.type=="Progressing")].reason', equals: NewReplicaSetAvailable}
  - patch: {kind: Deployment, name: web, merge: {spec: {replicas: 2}}}
  - await: {kind: Deployment, name: web, field: status.availableReplicas, equals: 2}
  - settle:
    note: the deletion would hide what is wrong by now
  - delete: {kind: Deployment, name: web}
  - await: {kind: Deployment, name: web, gone: true}
