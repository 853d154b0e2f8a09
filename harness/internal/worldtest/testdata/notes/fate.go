package main

import (
	"log"
	"os"
	"time"
)

// init lets the note "fate" spoil the program's next start.
func init() {
	fate, _ := os.ReadFile("/data/fate")
	switch string(fate) {
	case "hang":
		time.Sleep(time.Hour)
	case "exit":
		log.Fatal("the lock is still held")
	case "flap":
		time.AfterFunc(300*time.Millisecond, func() { log.Fatal("the lock is still held") })
	case "linger":
		time.AfterFunc(2*time.Second, func() { log.Fatal("the lock is still held") })
	case "dawdle":
		time.Sleep(6 * time.Second)
	}
}
