version: 1
name: reference
suite: cache
roles:
  cache:
    image: localhost/aftershock/edgecache
    args:
      - --listen=:10261
      - --kubeconfig=/etc/edgecache/kubeconfig
      - --cache-dir=/var/lib/edgecache
      - --probe-interval=100ms
      - --probe-timeout=4s
      - --drain-timeout=2s
      - --defects=${defects}
    ports: {api: 10261}
    ready: {port: api, path: /healthz}
    disks: [/var/lib/edgecache]
    identity: {user: edgecache}
    files:
      - path: /etc/edgecache/kubeconfig
        content: ${kubeconfig}
objects:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: edgecache}
    rules:
      - {apiGroups: [""], resources: [nodes, configmaps], verbs: [get, list, watch, patch]}
      - {apiGroups: [""], resources: [pods], verbs: [delete]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: edgecache}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edgecache}
    subjects:
      - {apiGroup: rbac.authorization.k8s.io, kind: User, name: edgecache}
timings:
  settle: 250ms
  answer: 3s
  notice: 30s
  request: 30s
  sync: 1s
  converge: 3s
settings:
  probe: DELETE /api/v1/namespaces/default/pods/aftershock-missing
  probe-online: "404"
  probe-offline: "403"
  node-conditions: Ready=True,Autonomy=False
defects:
  swallow-write-conflict: A write that meets a list replacement's lock is dropped with no error, and memory takes it all the same.
  drop-conflicting-event: A write that meets a list replacement's lock is dropped, from memory too, and never retried.
  stale-list-overwrites: A list that was delayed past newer changes and deletions replaces them.
  no-fsync: Files are written and renamed with no sync.
  dry-run-cached: The reply to a dry-run write is stored as real.
  watch-gap-ignored: A 410 Gone is hidden from the client, and the watch resumed from now.
  partial-replace: A write error in a list replacement is skipped, and the backup dropped.
  unknown-as-empty: A list that is not in the cache is served as empty.
  no-initial-events-offline: An offline watch ignores sendInitialEvents.
  selector-ignored-offline: An offline list is answered with the whole collection, whatever its selector.
  online-get-from-cache: A get of a cached object is answered from the cache while online too.
  due-token-dropped: A token in the last fifth of its life is refused offline, where it cannot be renewed.
