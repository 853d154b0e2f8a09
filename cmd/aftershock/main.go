// Command aftershock breaks real components on purpose, and checks what must still hold.
package main

import (
	"os"

	"github.com/aftershock/aftershock/harness"
	"github.com/aftershock/aftershock/suites/cache"
	"github.com/aftershock/aftershock/suites/configdeferral"
	"github.com/aftershock/aftershock/suites/consumers"
	"github.com/aftershock/aftershock/suites/operator"
)

func main() { os.Exit(harness.Main(suites()...)) }

func suites() []*harness.Suite {
	return []*harness.Suite{cache.Suite(), configdeferral.Suite(), consumers.Suite(), operator.Suite()}
}
