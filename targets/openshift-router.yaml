# OpenShift's router, which gives a host name to the oldest Route. Each replica decides for itself, so both roles run
# it: one writes the statuses, and the other's HAProxy is asked. docs/real-systems.md has the image and the results.
version: 1
name: openshift-router
suite: consumers
roles:
  controller:
    image: localhost/openshift-router
    command: [/bin/bash, -e, /etc/router/start]
    env: &env
      KUBECONFIG: /etc/router/kubeconfig
      DEFAULT_CERTIFICATE_PATH: /etc/router/default.pem
      TEMPLATE_FILE: /var/lib/haproxy/conf/haproxy-config.template
      RELOAD_SCRIPT: /var/lib/haproxy/reload-haproxy
      RELOAD_INTERVAL: 1s
      STATS_PORT: "1936"
      ROUTER_THREADS: "1"
      ROUTER_MAX_CONNECTIONS: "100"
      ROUTER_GRACEFUL_SHUTDOWN_DELAY: 1s
      # No load balancer keeps requests from a replica that has not yet listed the routes.
      ROUTER_BIND_PORTS_AFTER_SYNC: "true"
    ports: {stats: 1936}
    ready: {port: stats, path: /healthz}
    disks: [/var/lib/haproxy]
    identity: {service-account: openshift-ingress/router}
    files:
      - &kubeconfig {path: /etc/router/kubeconfig, content: "${kubeconfig}"}
      - &certificate {path: /etc/router/default.pem, content: "${serving.cert}${serving.key}"}
      # A pod's container starts with none of the files that the last one wrote.
      - &start
        path: /etc/router/start
        content: |
          rm -f /var/lib/haproxy/{conf/*.map,conf/haproxy.config,run/*}
          exec /usr/bin/openshift-router "$@"
  gateway:
    image: localhost/openshift-router
    command: [/bin/bash, -e, /etc/router/announce]
    env: *env
    ports: {http: 80, stats: 1936}
    ready: {port: stats, path: /healthz}
    disks: [/var/lib/haproxy]
    identity: {service-account: openshift-ingress/router}
    files:
      - *kubeconfig
      - *certificate
      - *start
      - {path: /etc/router/ca.crt, content: "${ca}"}
      # No pod runs, so every route leads to HAProxy's own health page. An endpoint may not be a loopback address.
      - path: /etc/router/announce
        content: |
          for namespace in default other; do
            until curl -fsS -m 5 -o /dev/null --cacert /etc/router/ca.crt -H 'Authorization: Bearer ${token}' \
              -X PATCH -H 'Content-Type: application/merge-patch+json' \
              -d '{"endpoints": [{"addresses": ["${node.address}"]}]}' \
              "https://${link.gateway-apiserver}/apis/discovery.k8s.io/v1/namespaces/$namespace/endpointslices/site"
            do sleep 1; done
          done
          source /etc/router/start --update-status=false

settings:
  lease: none
  tie: oldest
  # It serves a route for as long as the object exists.
  finalizers: "false"
  resource: routes
  keys: |
    [{"kind": "host", "word": (claim.key != "" ? claim.key : claim.accessKey).lowerAscii().replace("_", "-")}]
  # Wildcards are not allowed, so asking for one makes a route invalid.
  object: |
    {"apiVersion": "route.openshift.io/v1", "kind": "Route",
     "metadata": {"annotations": {"haproxy.router.openshift.io/timeout": string(30 + claim.rate) + "s"}},
     "spec": {
       "host": keys.host.text,
       "wildcardPolicy": claim.invalid ? "Subdomain" : "None",
       "to": {"kind": "Service", "name": "site", "weight": 100},
       "httpHeaders": {"actions": {"response": [
         {"name": "X-Route", "action": {"type": "Set", "set": {"value": claim.namespace + "/" + claim.name}}}]}}}}
  # A route's status has no generation, but it repeats the host and the policy that it is about.
  verdict: |
    self.?status.ingress.orValue([])
      .filter(i, i.host == self.spec.host && i.wildcardPolicy == self.spec.wildcardPolicy)
      .map(i, i.conditions.filter(c, c.type == "Admitted")).flatten()
      .map(c, c.status == "True" ? "Accepted" : c.reason == "HostAlreadyClaimed" ? "Conflict" : c.reason)
      .first().orValue("")
  request: |
    {"path": "/healthz", "headers": {"Host": key.text}}
  holder: headers[?"x-route"].orValue("")
  refusal: "503"

unchecked:
  keys-stay-secret: A host name is public.

timings:
  calm: 2s
  beat: 250ms

objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: routes.route.openshift.io}
    spec:
      group: route.openshift.io
      scope: Namespaced
      names: {kind: Route, plural: routes}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}

  - {apiVersion: v1, kind: Namespace, metadata: {name: other}}
  - &service
    apiVersion: v1
    kind: Service
    metadata: {namespace: default, name: site}
    spec: {clusterIP: None, ports: [{name: http, port: 1936}]}
  - {<<: *service, metadata: {namespace: other, name: site}}
  - &endpoints
    apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    metadata: {namespace: default, name: site, labels: {kubernetes.io/service-name: site}}
    addressType: IPv4
    ports: [{name: http, port: 1936}]
    endpoints: []
  - {<<: *endpoints, metadata: {namespace: other, name: site, labels: {kubernetes.io/service-name: site}}}

  - {apiVersion: v1, kind: Namespace, metadata: {name: openshift-ingress}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {namespace: openshift-ingress, name: router}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: router}
    rules:
      - {apiGroups: [route.openshift.io], resources: [routes], verbs: [list, watch]}
      - {apiGroups: [route.openshift.io], resources: [routes/status], verbs: [update]}
      - {apiGroups: [""], resources: [services], verbs: [get, list, watch]}
      - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
      # For the gateway's start script.
      - {apiGroups: [discovery.k8s.io], resources: [endpointslices], resourceNames: [site], verbs: [patch]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: router}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: router}
    subjects: [{kind: ServiceAccount, namespace: openshift-ingress, name: router}]
