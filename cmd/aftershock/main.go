// Command aftershock breaks real components on purpose, and checks what must still hold.
package main

import (
	"os"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/suites/cache"
	"github.com/aftershock/aftershock/suites/configdeferral"
	"github.com/aftershock/aftershock/suites/consumers"
	"github.com/aftershock/aftershock/suites/operator"
	"github.com/aftershock/aftershock/targets"
)

func main() { os.Exit(harness.Main(suites()...)) }

func suites() []*harness.Suite {
	edgeCache := cache.Suite()
	edgeCache.Targets = targets.Cache()
	anyOperator := operator.Suite()
	anyOperator.Targets = targets.Operator()
	return []*harness.Suite{edgeCache, configdeferral.Suite(), consumers.Suite(), anyOperator}
}
