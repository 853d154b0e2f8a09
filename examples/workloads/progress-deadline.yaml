version: 1
name: progress-deadline
suite: operator
summary: A rollout stalls until its deadline of 600 s has passed. It is for the target kube-controller-manager.
steps:
  - apply:
      object:
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              schedulingGates: [{name: example.aftershock.test/never}]
              containers: [{name: web, image: "localhost/web:1"}]
  - await: {kind: Deployment, name: web, field: status.updatedReplicas, equals: 1}
  - skip-time: {by: 601s}
  - await: {kind: Deployment, name: web, field: 'status.conditions[?(@.type=="Progressing")].reason', equals: ProgressDeadlineExceeded}
