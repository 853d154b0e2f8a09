// Package bench measures the command line as a user runs it. Each benchmark makes its
// baseline in the same run, and reports their ratio. `make bench` runs them all.
package bench
