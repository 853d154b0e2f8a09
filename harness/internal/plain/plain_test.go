package plain

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSpelling(t *testing.T) {
	const text = "é\x1b[2J\u202e\n\t\xff"
	assert.Equal(t, `é\x1b[2J\u202e\n\t`+"\ufffd", Line(text))
	assert.Equal(t, `é\x1b[2J\u202e`+"\n\t\ufffd", Lines(text))
}
