// Package searchbench measures how well a soak finds bugs: the references' defects, and mutants of their code.
// `make bench-find` and `make bench-mutants` run it. It is inside the harness so that hundreds of short soaks can share
// their clusters.
package searchbench
