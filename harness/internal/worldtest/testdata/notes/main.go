// Command notes keeps notes in files and relays requests to a peer. It stands in
// for a stranger's program: it runs as a user of its own, in an image with no shell.
package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"
)

var routes = map[string]func(url.Values) (string, error){
	"/env":  func(q url.Values) (string, error) { return os.Getenv(q.Get("name")), nil },
	"/user": func(url.Values) (string, error) { return strconv.Itoa(os.Getuid()), nil },
	"/read": func(q url.Values) (string, error) {
		data, err := os.ReadFile("/data/" + q.Get("name"))
		return "[" + string(data) + "]", err
	},
	"/write": write,
	"/peer":  peer,
	"/dial": func(q url.Values) (string, error) {
		conn, err := net.DialTimeout("tcp", q.Get("address"), wait(q))
		if err != nil {
			return "unreachable", nil
		}
		return "connected", conn.Close()
	},
	"/route": func(url.Values) (string, error) {
		table, err := os.ReadFile("/proc/net/route")
		// The gateway's last byte comes first, and the low half of that is its place in the /28.
		_, gateway, _ := strings.Cut(string(table), "eth0\t00000000\t")
		return "via " + gateway[min(1, len(gateway)):], err
	},
	"/log": func(q url.Values) (string, error) {
		data, err := os.ReadFile(q.Get("file"))
		log.Print(string(data))
		return "ok", err
	},
	"/mark": func(q url.Values) (string, error) {
		data, _ := os.ReadFile(q.Get("file"))
		if bytes.Contains(data, []byte("# mark")) {
			return "marked", nil
		}
		return "clean", os.WriteFile(q.Get("file"), append(data, "# mark\n"...), 0o644)
	},
	"/ignore-sigterm": func(url.Values) (string, error) {
		signal.Ignore(syscall.SIGTERM)
		return "ok", nil
	},
	"/exit": func(q url.Values) (string, error) {
		status, _ := strconv.Atoi(q.Get("status"))
		os.Exit(status)
		return "", nil
	},
}

func main() {
	if len(os.Args) > 1 {
		log.Fatalf("unknown argument %q", os.Args[1])
	}
	for path, answer := range routes {
		http.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			text, err := answer(r.URL.Query())
			if err != nil {
				text = err.Error()
			}
			fmt.Fprint(w, text)
		})
	}
	log.Print("listening")
	log.Fatal(http.ListenAndServe(":8080", nil))
}

func wait(q url.Values) time.Duration {
	d, _ := time.ParseDuration(cmp.Or(q.Get("wait"), "20s"))
	return d
}

func write(q url.Values) (string, error) {
	name, durable := "/data/"+q.Get("name"), q.Has("sync")
	err := os.WriteFile(name+".new", []byte(q.Get("text")), 0o644)
	if err == nil && durable {
		err = sync(name + ".new")
	}
	if err == nil {
		err = os.Rename(name+".new", name)
	}
	if err == nil && durable {
		err = sync("/data")
	}
	return "ok", err
}

func sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// peer passes the request on, to the path that "to" gives.
func peer(q url.Values) (string, error) {
	client := http.Client{Timeout: wait(q), Transport: &http.Transport{DisableKeepAlives: true}}
	reply, err := client.Get("http://" + os.Getenv("PEER") + q.Get("to") + "?" + q.Encode())
	if err != nil {
		return "unreachable", nil
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return fmt.Sprintf("%d %s", reply.StatusCode, body), err
}
