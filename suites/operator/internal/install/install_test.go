package install

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/aftershock/aftershock/harness"
)

const shipped = `
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.example.com, creationTimestamp: null}
  spec: {group: example.com, names: {kind: Widget, plural: widgets}, conversion: {strategy: Webhook}}
  status: {storedVersions: []}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: first}}
- {apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: serving}, spec: {secretName: webhook-server-cert}}
- {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: defaults}}
- {apiVersion: v1, kind: ConfigMap, metadata: {namespace: sys, name: conf}, data: {level: debug, script: "echo ${HOME}"}}
- {apiVersion: v1, kind: Secret, metadata: {namespace: sys, name: login}, data: {user: Ym9i, blob: /w==}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {namespace: sys, name: operator-webhook}, spec: {template: {spec: {containers: [{name: hook, image: hook}]}}}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {namespace: sys, name: widgets}
  roleRef: {kind: ClusterRole, name: edit}
  subjects: [{kind: ServiceAccount, name: widgets}]
- apiVersion: apps/v1
  kind: Deployment
  metadata: {namespace: sys, name: controller-manager}
  spec:
    replicas: 2
    template:
      metadata: {labels: {app: widgets}}
      spec:
        serviceAccountName: widgets
        securityContext: {runAsUser: 1000, runAsGroup: 3000}
        initContainers: [{name: migrate, image: migrate}]
        containers:
          - {name: kube-rbac-proxy, image: proxy}
          - name: manager
            image: example/widgets:1
            securityContext: {runAsUser: 65532}
            command: [/manager]
            args: ["--namespace=$(NAMESPACE)", "$$(NAMESPACE) $(UNSET) ${SHELL}"]
            resources: {limits: {cpu: 1500m, memory: 1Gi}}
            envFrom: [{prefix: CONF_, configMapRef: {name: conf}}]
            env:
              - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
              - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              - {name: ID, value: $(POD).$(NAMESPACE)}
              - {name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
              - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
              - {name: MIB, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
              - {name: USER, valueFrom: {secretKeyRef: {name: login, key: user}}}
              - {name: KEY, valueFrom: {secretKeyRef: {name: elsewhere, key: key, optional: true}}}
            ports: [{name: probe, containerPort: 8081}]
            readinessProbe: {httpGet: {port: probe, path: readyz}}
            volumeMounts:
              - {name: conf, mountPath: /etc/level, subPath: level}
              - {name: login, mountPath: /etc/login}
              - {name: cert, mountPath: /certs}
              - {name: scratch, mountPath: /scratch/}
              - {name: host, mountPath: /host}
        volumes:
          - {name: conf, configMap: {name: conf}}
          - {name: login, secret: {secretName: login, items: [{key: user, path: who/name}]}}
          - {name: cert, secret: {secretName: webhook-server-cert, items: [{key: tls.key, path: key}]}}
          - {name: scratch, emptyDir: {}}
          - {name: host, hostPath: {path: /}}
`

func parse(t *testing.T, text string) (objects []harness.Object) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &objects))
	return objects
}

func assertYAML(t *testing.T, want string, got any) {
	t.Helper()
	text, err := yaml.Marshal(got)
	require.NoError(t, err)
	assert.YAMLEq(t, want, string(text))
}

func TestTheRoleIsWhatThePodWouldBe(t *testing.T) {
	target, _, err := Target(parse(t, shipped), "", "operator")
	require.NoError(t, err)
	assert.Contains(t, target["extra-roles"], "operator-webhook")
	assertYAML(t, `
operator:
  deployment: controller-manager
  image: example/widgets:1
  replicas: 2
  user: "65532:3000"
  command: [/manager]
  args: ["--namespace=${namespace}", "$(NAMESPACE) $(UNSET) $${SHELL}"]
  env:
    {CONF_level: debug, CONF_script: "echo $${HOME}", NAMESPACE: "${namespace}", POD: "${node}", ID: "${node}.${namespace}",
     APP: widgets, CPUS: "2", MIB: "1024", USER: bob}
  identity: {service-account: sys/widgets}
  ports: {health: 8081}
  ready: {port: health, path: /readyz, within: 90s}
  disks: [/scratch]
  mounts: [{path: /etc/login, secret: login, items: {user: who/name}, optional: false}]
  files:
    - {path: /etc/level, content: debug}
    - {path: /certs/key, content: "${serving.key}"}
`, target["roles"])
}

func TestWhatIsLeftOutIsSaid(t *testing.T) {
	target, notes, err := Target(parse(t, shipped), "", "operator")
	require.NoError(t, err)
	objects := target["objects"].([]harness.Object)
	var kinds []any
	for _, o := range objects {
		kinds = append(kinds, o["kind"])
	}
	assert.Equal(t, []any{
		"CustomResourceDefinition", "Widget", "MutatingWebhookConfiguration", "ConfigMap", "Secret", "Deployment", "RoleBinding",
		"Deployment", "Namespace", "ServiceAccount", "ServiceAccount",
	}, kinds)
	assertYAML(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
spec: {group: example.com, names: {kind: Widget, plural: widgets}}}`, objects[0])
	for _, want := range []string{
		"controller-manager is the role operator", "container migrate", "container kube-rbac-proxy", "blob of the Secret login", "volume host",
		"the node's own certificate", "conversion webhook of widgets.example.com", "Certificate serving",
		"copied the Secret login", "added the Namespace sys", "added the ServiceAccount widgets",
	} {
		assert.Contains(t, strings.Join(notes, "\n"), want)
	}
}

func TestAManifestThatCannotWorkIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{", optional: true", "", "the Deployment controller-manager: KEY comes from key of the Secret elsewhere; write that into a file"},
		{"configMap: {name: conf}", "configMap: {name: other}", "/etc/level comes from the ConfigMap other; "},
		{"name: edit}", "name: own}", "sys/widgets can do nothing, as its ClusterRole own is not in the manifest; "},
		{"ServiceAccount, name: widgets", "ServiceAccount, name: other", "as no binding gives it a role; "},
		{"example/widgets:1", "ko://example/widgets", `the container manager has "ko://example/widgets" for an image; `},
		{"apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1beta1", "widgets.example.com: Kubernetes does not serve apiextensions.k8s.io/v1beta1; "},
		{"plural: widgets", "plural: gadgets", "its name is not its plural and group"},
		{"{name: first}", "{name: first, namespace: $NS}", `the Widget first: "$NS" cannot name a namespace; `},
	} {
		_, _, err := Target(parse(t, strings.Replace(shipped, c[0], c[1], 1)), "", "operator")
		assert.ErrorContains(t, err, c[2])
	}
}

func TestAWebhookIsLinkedOnlyToAProgramThatRuns(t *testing.T) {
	text := strings.Replace(shipped, "metadata: {name: defaults}}", `metadata: {name: defaults}, webhooks: [
    {name: served, clientConfig: {service: {namespace: sys, name: hooks}}}, {name: outside, clientConfig: {url: "https://localhost"}}]}
- {apiVersion: v1, kind: Service, metadata: {namespace: sys, name: hooks}, spec: {selector: {app: widgets}, ports: [
    {port: 443, targetPort: 9443}, {port: 80, targetPort: probe}, {port: 8080, name: metrics}]}}`, 1)
	target, _, err := Target(parse(t, text), "", "operator")
	require.NoError(t, err)
	assertYAML(t, `
apiserver-webhook: {from: apiserver, to: operator, port: port-9443, service: "sys/hooks:443", spare: false}
operator-webhook-operator: {from: operator-webhook, to: operator, port: port-8081, service: "sys/hooks:80", spare: true}
`, target["links"])
	config := target["objects"].([]harness.Object)[2]
	assertYAML(t, "[{name: served, clientConfig: {service: {namespace: sys, name: hooks}}}]", config["webhooks"])
	assertYAML(t, "{name: defaults, annotations: {cert-manager.io/inject-ca-from: sys/hooks}}", config["metadata"])

	target, _, err = Target(parse(t, text), "operator-webhook", "operator")
	require.NoError(t, err)
	assert.Empty(t, target["links"])
	assert.Empty(t, target["objects"].([]harness.Object)[2]["webhooks"])

	_, _, err = Target(parse(t, strings.Replace(text, "name: hooks}}}", "name: gone}}}", 1)), "", "operator")
	require.ErrorContains(t, err, "the MutatingWebhookConfiguration defaults: its webhook is at the Service sys/gone; ")
}

func TestChoosingTheDeployment(t *testing.T) {
	target, _, err := Target(parse(t, shipped), "operator-webhook", "operator")
	require.NoError(t, err)
	assert.Equal(t, "operator-webhook", target["name"])

	_, _, err = Target(parse(t, shipped), "other", "operator")
	require.ErrorContains(t, err, "use one of: operator-webhook, controller-manager")
	_, _, err = Target(parse(t, shipped)[:3], "", "operator")
	require.ErrorContains(t, err, "holds no Deployment")
	for _, spec := range []string{"{}", "{template: 3}", "{template: {spec: {containers: [{args: 3}]}}}"} {
		_, _, err = Target(parse(t, "[{apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, spec: "+spec+"}]"), "", "operator")
		require.ErrorContains(t, err, "the pod template of d: ", spec)
	}
}

func TestAManifestWithNoNamespaceGoesWhereItsBindingsExpect(t *testing.T) {
	target, notes, err := Target(parse(t, `
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: app}, roleRef: {name: view}, subjects: [{kind: ServiceAccount, name: app, namespace: sys}]}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: app}
  spec:
    template:
      spec:
        serviceAccountName: app
        containers:
          - name: app
            image: app
            env: [{name: OPTIONAL, valueFrom: {configMapKeyRef: {name: conf, key: k, optional: true}}}]
            volumeMounts: [{name: tls, mountPath: /tls}]
        volumes: [{name: tls, secret: {secretName: tls, optional: true}}]
`), "", "operator")
	require.NoError(t, err)
	role := target["roles"].(map[string]any)["operator"].(map[string]any)
	assertYAML(t, "{service-account: sys/app}", role["identity"])
	assertYAML(t, "{name: app, namespace: sys}", target["objects"].([]harness.Object)[0]["metadata"])
	assert.Empty(t, role["files"], "what is optional stays absent, as in a pod")
	assert.NotContains(t, strings.Join(notes, "\n"), "OPTIONAL")
}
