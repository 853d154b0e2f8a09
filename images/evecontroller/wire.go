package main

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A message is encoded protobuf. Fields that are put side by side are a message too.
type message []byte

func text[T ~string | ~[]byte](field protowire.Number, value T) message {
	return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), []byte(value))
}

func number(field protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), value)
}

func nested(field protowire.Number, fields ...message) message {
	return text(field, slices.Concat(fields...))
}

// values returns each value of a field of one wire type, still encoded. It stops where the message is malformed.
func (m message) values(field protowire.Number, wireType protowire.Type) (values [][]byte) {
	for len(m) > 0 {
		n, t, size := protowire.ConsumeField(m)
		if size < 0 {
			break
		}
		if n == field && t == wireType {
			_, _, tag := protowire.ConsumeTag(m)
			values = append(values, m[tag:size])
		}
		m = m[size:]
	}
	return values
}

// all returns the values of a repeated message, string or bytes.
func (m message) all(field protowire.Number) (all []message) {
	for _, v := range m.values(field, protowire.BytesType) {
		value, _ := protowire.ConsumeBytes(v)
		all = append(all, value)
	}
	return all
}

// get returns the value of a message, string or bytes, or nil if there is none.
func (m message) get(field protowire.Number) (last message) {
	for _, value := range m.all(field) {
		last = value
	}
	return last
}

func (m message) number(field protowire.Number) (last uint64) {
	for _, v := range m.values(field, protowire.VarintType) {
		last, _ = protowire.ConsumeVarint(v)
	}
	return last
}
