package pki

import (
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Kubeconfig is one user's way to one API server.
type Kubeconfig struct {
	// Server is a URL. ServerName, if set, is the name to expect in its certificate.
	Server, ServerName string
	// CA is the certificate to trust.
	CA []byte
	// Client and Token are the credentials; one is enough.
	Client    Pair
	Token     string
	Namespace string
}

// Text returns the kubeconfig file, with all that it needs inside it.
func (k Kubeconfig) Text() ([]byte, error) {
	const name = "aftershock"
	return clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{name: {Server: k.Server, TLSServerName: k.ServerName, CertificateAuthorityData: k.CA}},
		AuthInfos:      map[string]*api.AuthInfo{name: {ClientCertificateData: k.Client.Cert, ClientKeyData: k.Client.Key, Token: k.Token}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name, Namespace: k.Namespace}},
		CurrentContext: name,
	})
}
