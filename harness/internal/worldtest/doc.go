// Package worldtest tests the whole harness, from the command line down to the
// containers, on a small program that no suite knows. It has no code of its own.
package worldtest
