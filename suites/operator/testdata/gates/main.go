// Gates is the programs of the chart beside it, which need all that a pod has. Each webhook labels
// what it admits with its own name, and the issuer makes the certificate of one of them.
package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"time"
)

const account = "/var/run/secrets/kubernetes.io/serviceaccount/"

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

type object = map[string]any

// call goes by the API server's name, and not by the variables.
func call(method, path string, body object) string {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(account + "ca.crt")))
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	q := must(http.NewRequest(method, "https://kubernetes.default.svc"+path, bytes.NewReader(must(json.Marshal(body)))))
	q.Header.Set("Authorization", "Bearer "+string(must(os.ReadFile(account+"token"))))
	q.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	reply := must(client.Do(q))
	defer reply.Body.Close()
	text := string(must(io.ReadAll(reply.Body)))
	if reply.StatusCode >= 300 && reply.StatusCode != http.StatusNotFound {
		log.Print(text)
	}
	return text
}

func main() {
	pod := call("GET", "/api/v1/namespaces/gates/pods/"+os.Getenv("POD"), nil)
	if !strings.Contains(pod, os.Getenv("UID")) || !strings.Contains(pod, `"podIP":"`+os.Getenv("IP")) {
		log.Fatal("not my pod: ", pod)
	}
	if os.Args[1] == "issuer" {
		issue()
		work()
	}
	http.HandleFunc("/", admit)
	go func() { log.Fatal(http.ListenAndServe(":8080", http.FileServer(http.Dir("/settings")))) }()
	for {
		// The files may not be there yet.
		log.Print(http.ListenAndServeTLS(":9443", "/certs/tls.crt", "/certs/tls.key", nil))
		time.Sleep(200 * time.Millisecond)
	}
}

func admit(w http.ResponseWriter, r *http.Request) {
	var review struct{ Request struct{ UID string } }
	must(0, json.NewDecoder(r.Body).Decode(&review))
	patch := fmt.Appendf(nil, `[{"op": "add", "path": "/metadata/labels/%s", "value": "passed"}]`, os.Args[1])
	must(0, json.NewEncoder(w).Encode(object{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
		"response": object{"uid": review.Request.UID, "allowed": true, "patchType": "JSONPatch", "patch": patch}}))
}

func issue() {
	const secret = "/api/v1/namespaces/gates/secrets/own-cert"
	if strings.Contains(call("GET", secret, nil), "tls.crt") {
		return
	}
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{DNSNames: []string{"own.gates.svc"}, NotAfter: time.Now().Add(time.Hour)}
	cert := pem.EncodeToMemory(&pem.Block{
		Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)),
	})
	call("PATCH", "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/own",
		object{"webhooks": []object{{"name": "own.gates.test", "clientConfig": object{"caBundle": cert}}}})
	private := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})
	call("PATCH", secret, object{"data": object{"tls.crt": cert, "tls.key": private}})
}

// work copies the greeting, which another program serves from its mount, to each ConfigMap that asks for it.
func work() {
	for ; ; time.Sleep(200 * time.Millisecond) {
		var list struct {
			Items []struct {
				Metadata struct{ Name string }
				Data     map[string]string
			}
		}
		must(0, json.Unmarshal([]byte(call("GET", "/api/v1/namespaces/default/configmaps?labelSelector=gated", nil)), &list))
		reply, err := http.Get(os.Args[2])
		if err != nil {
			continue
		}
		greeting, err := io.ReadAll(reply.Body)
		reply.Body.Close()
		for _, item := range list.Items {
			if err == nil && item.Data["greeting"] != string(greeting) {
				call("PATCH", "/api/v1/namespaces/default/configmaps/"+item.Metadata.Name, object{"data": object{"greeting": string(greeting)}})
			}
		}
	}
}
