// Package supervisortest tests the node supervisor and its disk in real containers. It holds only tests.
package supervisortest
