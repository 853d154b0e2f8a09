package kube

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/aftershock/aftershock/internal/linkapi"
)

// Field numbers, from the generated.proto files of k8s.io/apimachinery.
const (
	envelopeType, envelopeRaw                              = 1, 2 // runtime.Unknown
	typeAPIVersion, typeKind                               = 1, 2 // runtime.TypeMeta
	eventType, eventObject                                 = 1, 2 // WatchEvent
	extensionRaw                                           = 1    // runtime.RawExtension
	metadata                                               = 1    // of every object and list
	metaName, metaNamespace, metaVersion                   = 1, 3, 6
	metaAnnotations                                        = 12
	entryKey, entryValue                                   = 1, 2 // of a map
	listItems                                              = 2
	listVersion                                            = 2
	deleteDryRun                                           = 5
	statusOutcome, statusMessage, statusReason, statusCode = 2, 3, 4, 6
)

const (
	envelopeMagic = "k8s\x00"
	lengthSize    = 4
)

// protobufEncoding wraps each object in an envelope, and puts a big-endian length before each watch event.
type protobufEncoding struct{}

func (protobufEncoding) Object(body []byte) Meta {
	meta := field(unwrap(body), metadata)
	return Meta{
		Name:            string(field(meta, metaName)),
		Namespace:       string(field(meta, metaNamespace)),
		ResourceVersion: string(field(meta, metaVersion)),
	}
}

func (protobufEncoding) ListVersion(body []byte) string {
	return string(field(field(unwrap(body), metadata), listVersion))
}

func (protobufEncoding) Items(list []byte) (items [][]byte) {
	for item := range fields(unwrap(list), listItems) {
		items = append(items, wrapItem(list, item))
	}
	return items
}

func (e protobufEncoding) EndOfList(list []byte) []byte {
	annotation := nested(metaAnnotations, slices.Concat(text(entryKey, endOfListAnnotation), text(entryValue, "true")))
	return wrapItem(list, nested(metadata, slices.Concat(text(metaVersion, e.ListVersion(list)), annotation)))
}

func (protobufEncoding) DeletesDry(body []byte) bool {
	return len(field(unwrap(body), deleteDryRun)) > 0
}

func (protobufEncoding) ReadFrame(stream *bufio.Reader) ([]byte, error) {
	length := make([]byte, lengthSize)
	if _, err := io.ReadFull(stream, length); err != nil {
		return nil, err
	}
	frame := bytes.NewBuffer(length)
	_, err := io.CopyN(frame, stream, int64(binary.BigEndian.Uint32(length)))
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return frame.Bytes(), err
}

func (e protobufEncoding) Event(frame []byte) linkapi.WatchEvent {
	event := frame[lengthSize:]
	return e.Object(field(field(event, eventObject), extensionRaw)).Event(string(field(event, eventType)))
}

func (protobufEncoding) Frame(kind string, object []byte) []byte {
	event := slices.Concat(text(eventType, kind), nested(eventObject, nested(extensionRaw, object)))
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(event))), event...)
}

func (protobufEncoding) Message(frame []byte) ([]byte, bool) { return frame[lengthSize:], false }

func (e protobufEncoding) ErrorFrame(status Status) []byte {
	return e.Frame("ERROR", wrap("v1", "Status", slices.Concat(
		text(statusOutcome, "Failure"), text(statusMessage, status.Message), text(statusReason, status.Reason),
		protowire.AppendVarint(protowire.AppendTag(nil, statusCode, protowire.VarintType), uint64(status.Code)),
	)))
}

func wrap(apiVersion, kind string, object []byte) []byte {
	return slices.Concat(
		[]byte(envelopeMagic),
		nested(envelopeType, slices.Concat(text(typeAPIVersion, apiVersion), text(typeKind, kind))),
		nested(envelopeRaw, object),
	)
}

// wrapItem gives an object the envelope of an item of the list.
func wrapItem(list, object []byte) []byte {
	of := field(bytes.TrimPrefix(list, []byte(envelopeMagic)), envelopeType)
	return wrap(string(field(of, typeAPIVersion)), strings.TrimSuffix(string(field(of, typeKind)), "List"), object)
}

func unwrap(body []byte) []byte {
	return field(bytes.TrimPrefix(body, []byte(envelopeMagic)), envelopeRaw)
}

// field returns the first length-delimited field of that number, or nil.
func field(message []byte, want protowire.Number) []byte {
	for value := range fields(message, want) {
		return value
	}
	return nil
}

func fields(message []byte, want protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := message; ; {
			number, kind, size := protowire.ConsumeField(rest)
			if size < 0 {
				return
			}
			if number == want && kind == protowire.BytesType {
				_, _, tagSize := protowire.ConsumeTag(rest)
				if value, _ := protowire.ConsumeBytes(rest[tagSize:]); !yield(value) {
					return
				}
			}
			rest = rest[size:]
		}
	}
}

func nested(number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

func text(number protowire.Number, value string) []byte { return nested(number, []byte(value)) }
