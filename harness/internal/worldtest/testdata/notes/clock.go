package main

import (
	"fmt"
	"net/url"
	"os"
	"strconv"
	"syscall"
	"time"
	"unsafe"
)

func hours(d time.Duration) string { return fmt.Sprintf("[%dh]", d.Round(time.Hour)/time.Hour) }

func init() {
	routes["/since"] = func(q url.Values) (string, error) {
		then, err := strconv.ParseInt(q.Get("unix"), 10, 64)
		return hours(time.Since(time.Unix(then, 0))), err
	}
	routes["/age"] = func(q url.Values) (string, error) {
		info, err := os.Stat("/data/" + q.Get("name"))
		if err != nil {
			return "", err
		}
		return hours(time.Since(info.ModTime())), nil
	}
	routes["/ask-the-kernel"] = func(url.Values) (string, error) {
		_, _, _ = syscall.Syscall(syscall.SYS_CLOCK_GETTIME, 0, uintptr(unsafe.Pointer(new(syscall.Timespec))), 0)
		return "ok", nil
	}
}
