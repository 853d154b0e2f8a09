package kube

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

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
	return watchEvent(string(field(event, eventType)), e.Object(field(field(event, eventObject), extensionRaw)))
}

func (protobufEncoding) ErrorFrame(status Status) []byte {
	object := slices.Concat(
		text(statusOutcome, "Failure"), text(statusMessage, status.Message), text(statusReason, status.Reason),
		protowire.AppendVarint(protowire.AppendTag(nil, statusCode, protowire.VarintType), uint64(status.Code)),
	)
	envelope := slices.Concat(
		[]byte(envelopeMagic),
		nested(envelopeType, slices.Concat(text(typeAPIVersion, "v1"), text(typeKind, "Status"))),
		nested(envelopeRaw, object),
	)
	event := slices.Concat(text(eventType, "ERROR"), nested(eventObject, nested(extensionRaw, envelope)))
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(event))), event...)
}

func unwrap(body []byte) []byte {
	return field(bytes.TrimPrefix(body, []byte(envelopeMagic)), envelopeRaw)
}

// field returns the first length-delimited field of that number, or nil.
func field(message []byte, want protowire.Number) []byte {
	for {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		if number == want && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tagSize:])
			return value
		}
		message = message[size:]
	}
}

func nested(number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

func text(number protowire.Number, value string) []byte { return nested(number, []byte(value)) }
