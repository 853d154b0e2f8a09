package control

import (
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// renew executes the program again in place. That costs far less than a new
// container, and unlike a tidy-up it cannot overlook a link, a rule or a connection.
func renew(_ context.Context, call linkapi.Call) (struct{}, error) {
	if call.Name == "" {
		return struct{}{}, errors.New("give the new token")
	}
	self, err := os.Executable()
	if err == nil {
		err = os.Setenv(linkapi.EnvToken, call.Name)
	}
	if err == nil {
		err = syscall.Exec(self, os.Args, os.Environ())
	}
	return struct{}{}, err
}
