package secret

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// spellings returns the ways in which a program or the API server may print a value.
func spellings(value string) []string {
	asData := base64.StdEncoding.EncodeToString([]byte(value))
	all := slices.Concat([]string{asData}, checksums(value), checksums(asData))
	for _, part := range parts(value) {
		if len(part) >= minText {
			all = append(all, slices.Concat(quoted(part), encoded(part))...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// checksums would let a weak password be guessed. One is often cut to 12 digits.
func checksums(text string) []string {
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
	return []string{sum, sum[:12]}
}

// parts returns a value, and what a program may take from it: its lines, and the password of a URL.
func parts(value string) []string {
	all := []string{value, strings.TrimSpace(value)}
	for line := range strings.Lines(value) {
		// A longer line is found as any other long part is.
		if line = strings.TrimSpace(line); len(line) >= minInWord && len(line) < minPart {
			all = append(all, line)
		}
	}
	if u, err := url.Parse(all[1]); err == nil {
		password, _ := u.User.Password()
		all = append(all, password)
	}
	return all
}

// quoted includes the text of one log line or message within another.
func quoted(text string) []string {
	inside := func(literal string) string { return literal[1 : len(literal)-1] }
	asJSON, _ := json.Marshal(text) // A string always encodes.
	all := []string{text, strings.ReplaceAll(text, "'", "''")}
	for _, once := range []string{strconv.Quote(text), strconv.QuoteToASCII(text), string(asJSON)} {
		all = append(all, inside(once), inside(strconv.Quote(inside(once))))
	}
	return all
}

func encoded(text string) []string {
	data := []byte(text)
	all := []string{
		url.QueryEscape(text), url.PathEscape(text), url.User(text).String(), hex.EncodeToString(data),
		strings.Trim(fmt.Sprintf("%d", data), "[]"), strings.TrimPrefix(fmt.Sprintf("%#v", data), "[]byte"),
	}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		all = append(all, encoding.EncodeToString(data))
		// Within longer base64, as in basic authentication, it may start at any byte of a group of three.
		for skip := range 3 {
			if rest := data[skip:]; len(rest) >= 6 {
				all = append(all, encoding.EncodeToString(rest[:len(rest)/3*3]))
			}
		}
	}
	return all
}
