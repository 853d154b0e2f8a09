package cache

import (
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func TestTheCustomResourceIsDefinedAsTheSuiteAsksForIt(t *testing.T) {
	var definition apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.UnmarshalStrict([]byte(gatewayDefinition), &definition))
	spec := definition.Spec
	require.Equal(t, groupVersion(gateways).String(), spec.Group+"/"+spec.Versions[0].Name)
	require.Equal(t, resources[gateways].kind, spec.Names.Kind)
	require.True(t, *spec.Versions[0].Schema.OpenAPIV3Schema.XPreserveUnknownFields)
}
