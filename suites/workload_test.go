// Package suites_test checks what must be true of the workload of every shipped suite.
package suites_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/suites/cache"
	"github.com/aftershock/aftershock/suites/configdeferral"
	"github.com/aftershock/aftershock/suites/consumers"
	"github.com/aftershock/aftershock/suites/operator"
)

// arguments notes of each argument under v whether it was ever other than its zero value.
func arguments(drawn map[string]bool, name string, v reflect.Value) {
	drawn[name] = drawn[name] || !v.IsZero()
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			arguments(drawn, name, v.Elem())
		}
	case reflect.Slice:
		for i := range v.Len() {
			arguments(drawn, name, v.Index(i))
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Tag.Get("yaml") != "" && field.Tag.Get("yaml") != "-" {
				arguments(drawn, name+"."+field.Name, value)
			}
		}
	}
}

func TestEveryArgumentOfEveryStepIsDrawn(t *testing.T) {
	for _, suite := range []*harness.Suite{cache.Suite(), configdeferral.Suite(), consumers.Suite(), operator.Suite()} {
		t.Run(suite.Name, func(t *testing.T) {
			t.Parallel()
			own, drawn := map[reflect.Type]bool{}, map[string]bool{}
			for _, kind := range suite.Steps {
				step := reflect.TypeOf(kind.Zero)
				// A wait asks nothing of the system.
				if !strings.HasPrefix(step.Name(), "Await") {
					own[step], drawn[step.Name()] = true, false
				}
			}
			for _, steps := range harness.Draw(t, suite, 300) {
				for _, s := range steps {
					if v := reflect.ValueOf(s); own[v.Type()] {
						drawn[v.Type().Name()] = true
						arguments(drawn, v.Type().Name(), v)
					}
				}
			}
			for name, ever := range drawn {
				assert.True(t, ever, "no scenario has %s, so no soak can find a bug that needs it", name)
			}
		})
	}
}
