package consumertable

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEncodingIgnoresOrderAndRoundTrips(t *testing.T) {
	a := Entry{Namespace: "n", Name: "a", UID: "2", Generation: 3, Auth: map[string]json.RawMessage{"keyAuth": []byte(`{"key":"k"}`)}}
	b := Entry{Namespace: "n", Name: "b", UID: "1"}
	forward, err := Encode([]Entry{a, b})
	require.NoError(t, err)
	backward, err := Encode([]Entry{b, a})
	require.NoError(t, err)
	assert.Equal(t, forward, backward)

	entries, err := Decode(backward)
	require.NoError(t, err)
	assert.Equal(t, []Entry{a, b}, entries)
}

func TestDecodeRefusesWhatItCannotRead(t *testing.T) {
	_, err := Decode([]byte(`{"version":2}`))
	require.ErrorContains(t, err, "version 2")
	_, err = Decode(nil)
	require.ErrorContains(t, err, "not a table")
}
