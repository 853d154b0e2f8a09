version: 1
name: reference
suite: consumers

roles:
  controller:
    image: localhost/aftershock/consumercontroller
    replicas: 2
    args:
      - --kubeconfig=/etc/kubeconfig
      - --identity=${node}
      - --lease-duration=4s
      - --renew-deadline=3s
      - --retry-period=200ms
      - --resync-period=400ms
      - --pass-timeout=10s
      - --check-timeout=1s
      - --defects=${defects}
    ports: {health: 8081}
    ready: {port: health, path: /healthz}
    identity: {service-account: consumer-system/controller}
    files:
      - {path: /etc/kubeconfig, content: "${kubeconfig}"}
  gateway:
    image: localhost/aftershock/gateway
    args:
      - --kubeconfig=/etc/kubeconfig
      - --retry-period=100ms
    ports: {http: 8080}
    ready: {port: http, path: /healthz}
    identity: {service-account: consumer-system/gateway}
    files:
      - {path: /etc/kubeconfig, content: "${kubeconfig}"}

settings:
  lease: consumer-system/consumer-controller
  calm-beats: "4"
  patience-beats: "12"
  beats-per-list: "3"
  tie: holder
  finalizers: "true"
  resource: consumers
  keys: |
    [{"kind": "hmacAuth", "namespace": claim.namespace, "word": claim.accessKey},
     {"kind": "keyAuth", "namespace": claim.namespace, "word": claim.key}]
  object: |
    {"apiVersion": "htnn.mosn.io/v1", "kind": "Consumer", "spec": {
      "auth": {
        ?"keyAuth": keys.?keyAuth.optMap(k, {"config": {"key": k.text}}),
        ?"hmacAuth": keys.?hmacAuth.optMap(k, {"config": claim.snakeCase
          ? {"access_key": k.text, "secret_key": k.secret}
          : {"accessKey": k.text, "secretKey": k.secret}}),
        ?"noSuchPlugin": claim.invalid ? optional.of({"config": {}}) : optional.none()},
      ?"filters": claim.rate > 0 ? optional.of({"limitReq": {"config": {"average": claim.rate}}}) : optional.none()}}
  verdict: |
    self.?status.conditions.orValue([])
      .filter(c, type(c) == map && c.?type.orValue("") == "Accepted" &&
        c.?observedGeneration.orValue(0) == self.metadata.generation)
      .map(c, c.?status.orValue("") == "True" ? "Accepted" : c.?reason.orValue("") == "Accepted" ? "" : c.?reason.orValue(""))
      .last().orValue("")
  # The signature is that of HTNN's hmacAuth plugin (mosn/htnn, plugins/plugins/hmacauth), for an empty query.
  request: |
    {"path": "/" + key.namespace + "/" + key.kind, "headers": key.kind == "keyAuth" ? {"X-Api-Key": key.text} : {
      "Date": date,
      "X-Hmac-Access-Key": key.text,
      "X-Hmac-Signature": hmac(key.secret, "GET\n/%s/hmacAuth\n\n%s\n%s\n".format([key.namespace, key.text, date]))}}
  holder: body.trim()
  refusal: "401"

timings:
  beat: 200ms
  calm: 500ms
  patience: 2s
  pass: 30s
  deadline: 60s
  settle-under-fault: 500ms

defects:
  no-collision-check: Nothing looks for collisions, so two consumers with one key are both accepted.
  collision-fails-pass: The first collision ends the pass before anything is published.
  list-order-wins: The winner is whoever the list yields first, which is by arrival while the controller runs and by name after it starts.
  oldest-wins: Age and name alone decide, so a same-second rival or an edited elder takes the key.
  loser-never-promoted: A rejection sticks until the loser is edited.
  key-in-message: The conflict message holds the key.
  missed-delete: Only a consumer that the running process has seen is taken out of the table, so one deleted between two leaders never leaves it.
  failed-read-means-empty: Started during an API outage, the controller later publishes an empty table.
  status-rewritten-each-pass: Each pass stamps a new time on the condition, which starts the next pass.
  empty-namespace-skipped: Only namespaces that have an accepted consumer are brought up to date, so the last one's key outlives it.
  same-generation-skipped: An entry is rebuilt only if its name or generation is new, so a consumer that is deleted and made again between two passes keeps the old key.
  lease-read-by-wall-clock: A replica that starts leaves the lease alone until the time that is written in it has passed on its own clock.
  status-from-any-event: A new leader rebuilds statuses from events, whoever posted them, so one of another controller blanks a status until the next edit.

objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: consumers.htnn.mosn.io}
    spec:
      group: htnn.mosn.io
      scope: Namespaced
      names: {kind: Consumer, listKind: ConsumerList, plural: consumers, singular: consumer}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema:
              type: object
              required: [spec]
              properties:
                spec:
                  type: object
                  required: [auth]
                  properties:
                    auth:
                      type: object
                      additionalProperties:
                        type: object
                        required: [config]
                        properties:
                          config: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    filters:
                      type: object
                      additionalProperties:
                        type: object
                        required: [config]
                        properties:
                          config: {type: object, x-kubernetes-preserve-unknown-fields: true}
                status:
                  type: object
                  properties:
                    conditions:
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [type]
                      items:
                        type: object
                        required: [type, status, reason, message, lastTransitionTime]
                        properties:
                          type: {type: string}
                          status: {type: string, enum: ["True", "False", "Unknown"]}
                          reason: {type: string}
                          message: {type: string}
                          observedGeneration: {type: integer, format: int64}
                          lastTransitionTime: {type: string, format: date-time}

  - {apiVersion: v1, kind: Namespace, metadata: {name: consumer-system}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {namespace: consumer-system, name: controller}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {namespace: consumer-system, name: gateway}}

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: consumer-controller}
    rules:
      - {apiGroups: [htnn.mosn.io], resources: [consumers], verbs: [list, watch]}
      - {apiGroups: [htnn.mosn.io], resources: [consumers/status], verbs: [update]}
      - {apiGroups: [""], resources: [events], verbs: [list]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: consumer-controller}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: consumer-controller}
    subjects: [{kind: ServiceAccount, namespace: consumer-system, name: controller}]

  # RBAC cannot limit a create to one name.
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {namespace: consumer-system, name: controller}
    rules:
      - {apiGroups: [""], resources: [secrets], verbs: [create]}
      - {apiGroups: [""], resources: [secrets], resourceNames: [consumer-table], verbs: [get, list, watch, update]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
      - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [consumer-controller], verbs: [get, update]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {namespace: consumer-system, name: controller}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: controller}
    subjects: [{kind: ServiceAccount, namespace: consumer-system, name: controller}]

  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {namespace: consumer-system, name: gateway}
    rules:
      - {apiGroups: [""], resources: [secrets], resourceNames: [consumer-table], verbs: [watch]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {namespace: consumer-system, name: gateway}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gateway}
    subjects: [{kind: ServiceAccount, namespace: consumer-system, name: gateway}]
