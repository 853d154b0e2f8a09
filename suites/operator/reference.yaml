version: 1
name: reference
suite: operator

roles:
  operator:
    image: localhost/aftershock/example-operator
    args: ["--defects=${defects}", "--webhook=${option.webhook}", --quick-lease]
    ports: {health: 8081, webhook: 9443}
    # Its informers start with a list at any version, as those of client-go before 0.35 do.
    env: {KUBE_FEATURE_WatchListClient: "false"}
    ready: {port: health, path: /healthz}
    identity: {service-account: database-system/operator}
    files:
      - {path: /tmp/k8s-webhook-server/serving-certs/tls.crt, content: "${serving.cert}"}
      - {path: /tmp/k8s-webhook-server/serving-certs/tls.key, content: "${serving.key}"}

links:
  apiserver-webhook: {from: apiserver, to: operator, port: webhook, service: "database-system/webhook:443", spare: true}

options:
  webhook: {doc: Whether it serves a validating webhook., default: "false", values: ["false", "true"]}

settings:
  mask: ""
  max-writes: "100"
  stand-ins: garbage-collector pods workloads

timings:
  calm: 250ms
  patience: 750ms
  requeue: 0s
  deadline: 60s

defects:
  config-only-with-password: The config is written only in the pass that made the password, so a crash between the two leaves it missing for ever.
  volume-known-by-status: A volume is looked for only in the status, so a create whose reply is lost is made a second time.
  backup-ends-only-when-off: The backup plan is deleted only on seeing enabled set to false, and stays if the next spec has no such section.
  webhook-sees-deletions: With the option webhook, it is registered for deletions too, which it never checks.
  unready-means-leftover: The password of a database with no status is taken for a leftover and replaced.
  cleanup-assumes-volume: The clean-up takes the first volume without looking whether one is left, and panics.
  status-stamped-each-pass: Each pass writes the time into the status, which starts the next pass.
  cleanup-goes-by-name: A deletion is believed on the cache's word, and its volumes are found by the database's name and not its UID.
  secrets-not-watched: A change to a password wakes nothing, so one that somebody deletes stays missing. Only drift shows it.

objects:
  - apiVersion: v1
    kind: Namespace
    metadata: {name: database-system}
  - apiVersion: apiextensions.k8s.io/v1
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
  - apiVersion: v1
    kind: Service
    metadata: {namespace: database-system, name: webhook}
    spec: {ports: [{port: 443}]}
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {namespace: database-system, name: operator}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: database-operator}
    rules:
      - {apiGroups: [example.aftershock.test], resources: [databases, databases/status], verbs: [get, list, watch, update]}
      - {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, list, watch, create, update, delete]}
      - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], verbs: [get, create]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: database-operator}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: database-operator}
    subjects: [{kind: ServiceAccount, namespace: database-system, name: operator}]
