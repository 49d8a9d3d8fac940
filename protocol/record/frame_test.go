package record_test

import (
	"bytes"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/protocol/record"
	"github.com/spillway/spillway/protocol/record/recordtest"
)

//go:embed testdata/channel.txtpb
var channelText []byte

var channel = sync.OnceValues(func() (protoreflect.FileDescriptor, error) {
	var file descriptorpb.FileDescriptorProto
	if err := prototext.Unmarshal(channelText, &file); err != nil {
		return nil, err
	}
	return protodesc.NewFile(&file, nil)
})

// marshal encodes a message of the channel, given in text format, with the official library.
func marshal(tb testing.TB, name protoreflect.Name, text string) []byte {
	tb.Helper()
	file, err := channel()
	if err != nil {
		tb.Fatal(err)
	}
	message := dynamicpb.NewMessage(file.Messages().ByName(name))
	if err := prototext.Unmarshal([]byte(text), message); err != nil {
		tb.Fatalf("%s: %v", text, err)
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	if err != nil {
		tb.Fatal(err)
	}
	return encoded
}

func recordFrame(tb testing.TB, text string) []byte {
	return marshal(tb, "Message", "record {"+text+"}")
}

func decodeFrame(tb testing.TB, d *record.Decoder, frame []byte) *record.Message {
	tb.Helper()
	message, err := d.DecodeFrame(frame)
	if err != nil {
		tb.Fatalf("%q: %v", frame, err)
	}
	return message
}

// views spells everything that a format can ask of a value.
func views(v record.Value) string {
	return fmt.Sprintln(v.Kind(), string(v.AppendJSON(nil)), string(v.AppendText(nil)), rebuild(v),
		result(v.Bool()), result(v.Int64()), result(v.Float64()), textResult(v.AppendInteger(nil, 38)), textResult(v.AppendInteger(nil, 3)),
		textResult(v.AppendDecimal(nil, 29, 9)), asDate(v), asTime(v, true), asTime(v, false), asTimestamp(v, true), asTimestamp(v, false))
}

// wireValues gives the JSON of each protobuf value.
var wireValues = map[string]string{
	"null: 0":                             "null",
	"boolean: true":                       "true",
	"boolean: false":                      "false",
	`string: ""`:                          `""`,
	`string: "é\"\\\n\x00/"`:              `"é\"\\\n\u0000/"`,
	`string: "12"`:                        `"12"`,
	`string: "2024-03-09 07:05 PST"`:      `"2024-03-09 07:05 PST"`,
	"integer: 0":                          "0",
	"integer: -1234":                      "-1234",
	"integer: 9007199254740993":           "9007199254740993",
	"integer: -9223372036854775808":       "-9223372036854775808",
	`big_integer: "99999999999999999999"`: "99999999999999999999",
	`big_integer: "+1"`:                   `"+1"`,
	`big_decimal: "1.10E+3"`:              "1.10E+3",
	`big_decimal: ""`:                     `""`,
	"number: 3":                           "3",
	"number: -0.1":                        "-0.1",
	"number: 0.30000000000000004":         "0.30000000000000004",
	"number: 1e300":                       "1e+300",
	"number: nan":                         `"NaN"`,
	"number: -inf":                        `"-Infinity"`,
	"date: -1":                            `"1969-12-31"`,
	"date: 2932897":                       `"+10000-01-01"`,
	"time: 61500000000":                   `"00:01:01.5"`,
	"time_tz {}":                          `"00:00:00Z"`,
	"time_tz {nanos: 1 offset: -5400}":    `"00:00:00.000000001-01:30"`,
	"timestamp {days: -1 nanos: 1000}":    `"1969-12-31T00:00:00.000001"`,

	"timestamp_tz {seconds: -1 nanos: 5000000 offset: 7200}": `"1970-01-01T01:59:59.005+02:00"`,
	`json: " {\"a\": [1.0,\n\"\\u00e9\"]}\n"`:                `{"a":[1.0,"é"]}`,
	`json: "null"`:           "null",
	`json: "\"2024-03-09\""`: `"2024-03-09"`,
	`string: "` + strings.Repeat("long ", 4000) + `"`: `"` + strings.Repeat("long ", 4000) + `"`,
}

func TestProtobufValuesEqualTheirJSON(t *testing.T) {
	d := newDecoder(t)
	for wire, text := range wireValues {
		r := decodeFrame(t, d, recordFrame(t, `stream: "users" data {`+wire+"}")).Record
		equal(t, wire, views(r.Fields[0]), views(recordtest.Value(t, text)))
		equal(t, wire, string(r.Data().AppendJSON(nil))+changesOf(r), `{"id":`+text+"}")
		checkRecord(t, r)
	}
}

func TestProtobufDoublesHaveTheirShortestSpelling(t *testing.T) {
	g, d := newGenerator(10), newDecoder(t)
	for range 3000 {
		f := float64(g.Int64N(1<<g.IntN(60))) / math.Pow10(g.IntN(4))
		text := strconv.FormatFloat(f, 'f', -1, 64)
		r := decodeFrame(t, d, recordFrame(t, `stream: "users" data {number: `+text+"}")).Record
		equal(t, "spelling", string(r.Fields[0].AppendJSON(nil)), text)
	}
}

func TestProtobufValuesFollowUTF16Order(t *testing.T) {
	stream := recordtest.Stream(`{"properties":{"a":{},"～":{},"😀":{},"_airbyte_x":{},"Z":{},"b\"":{}}}`)
	d := record.NewDecoder(record.NewIndex(&protocol.Catalog{Streams: []*protocol.Stream{stream}}))
	r := decodeFrame(t, d, recordFrame(t, `stream: "things" data [{integer: 1}, {integer: 2}, {}, {null: 0}, {integer: 5}]`)).Record
	equal(t, "data", string(r.Data().AppendJSON(nil)), `{"😀":5,"_airbyte_x":2,"Z":1,"b\"":null}`)
	checkRecord(t, r)
}

func TestProtobufFieldsComeInAnyOrder(t *testing.T) {
	fields := []string{`namespace: "app"`, `stream: "users"`, "emitted_at: 1700000000123", `partition_id: "p"`, "future: 1",
		`meta {changes [{field: "a"}, {field: "b" change: 1 reason: 9}]}`, "data {integer: 1}", "data {integer: 1}"}
	g, d := newGenerator(7), newDecoder(t)
	for range 200 {
		var body []byte
		for _, field := range fields {
			body = append(body, marshal(t, "Record", field)...)
		}
		for range 2 { // the second time, its opening is known
			frame := protowire.AppendBytes([]byte{0x0a}, body)
			r := decodeFrame(t, d, frame).Record
			equal(t, fmt.Sprint(fields), fmt.Sprintf("%d %d %s %s %s", r.Stream.Index, r.EmittedAt, r.PartitionID, r.Data().AppendJSON(nil), changesOf(r)),
				`1 1700000000123 p {"a\"b":1,"id":1} a NULLED SOURCE_RECORD_SIZE_LIMITATION; b TRUNCATED SOURCE_RETRIEVAL_ERROR`)
			clear(frame)
		}
		g.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	}
}

func TestProtobufMessages(t *testing.T) {
	d := newDecoder(t)
	equal(t, "probe", decodeFrame(t, d, marshal(t, "Message", "probe {}")).Type, record.Ignored)
	equal(t, "empty namespace", decodeFrame(t, d, recordFrame(t, `stream: "users" namespace: ""`)).Stream.Index, 2)
	state := marshal(t, "Message", fmt.Sprintf("json: %q", strings.ReplaceAll(streamState, ",", ",\n")))
	equal(t, "state", string(decodeFrame(t, d, state).Checkpoint.AppendEcho(nil)), strings.TrimSuffix(streamState, "}}")+",")

	digest := func(text string) string {
		return fmt.Sprint(decodeFrame(t, d, recordFrame(t, `stream: "users" `+text)).Record.Digest())
	}
	equal(t, "digest", digest("emitted_at: 1 data {integer: 1}"), digest(`partition_id: "p" data {integer: 1} meta {}`))
	equal(t, "digests of other data are equal", digest("data {integer: 1}") == digest("data {integer: 2}"), false)
}

func TestBadProtobufValuesAreNoted(t *testing.T) {
	d := newDecoder(t)
	for _, wire := range []string{`json: "{"`, `json: ""`, `json: "1 2"`, "time: 86400000000000", "time_tz {offset: 90000}",
		"date: -9223372036854775808", "timestamp_tz {nanos: 1000000000}", "timestamp_tz {seconds: 9223372036854775807 offset: 1}"} {
		r := decodeFrame(t, d, recordFrame(t, `stream: "users" data {`+wire+"}")).Record
		equal(t, wire, string(r.Data().AppendJSON(nil))+changesOf(r), `{"id":null}id NULLED DESTINATION_SERIALIZATION_ERROR`)
	}
	r := decodeFrame(t, d, bytes.Replace(recordFrame(t, `stream: "users" data {string: "\n?"}`), []byte("?"), []byte{0xff}, 1)).Record
	equal(t, "invalid text", string(r.Data().AppendJSON(nil))+changesOf(r), `{"id":"\n�"}id TRUNCATED DESTINATION_SERIALIZATION_ERROR`)
}

func TestProtobufErrors(t *testing.T) {
	d := newDecoder(t)
	whole := recordFrame(t, `stream: "users" data {string: "secret"}`)
	for want, frame := range map[string][]byte{
		"cut off at byte 0":           whole[:len(whole)-1],
		"cut off at byte 11":          bytes.Replace(whole, []byte("\x06secret"), []byte("\x07secret"), 1),
		"second payload":              slices.Concat(whole, whole),
		`"nope" with no namespace`:    recordFrame(t, `stream: "nope" data {string: "secret"}`),
		"has 5 values":                recordFrame(t, `stream: "users" data [{}, {}, {}, {}, {string: "secret"}]`),
		"message is of an unknown":    marshal(t, "Message", `batch: "secret"`),
		"value is of an unknown kind": recordFrame(t, `stream: "users" data {future: "secret"}`),
		"1,000 levels":                recordFrame(t, `stream: "users" data {json: "`+strings.Repeat("[", 1001)+`"}`),
	} {
		if _, err := d.DecodeFrame(frame); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestStreamOfFrame(t *testing.T) {
	frame := recordFrame(t, `namespace: "app" stream: "users" data {string: "`+strings.Repeat("x", 300)+`"}`)
	end := bytes.Index(frame, []byte("users")) + len("users")
	start, _ := record.StreamOfFrame(frame)
	equal(t, "whole frame", start, "users")
	for size := range frame {
		if name, ok := record.StreamOfFrame(frame[:size]); ok != (size >= end) || ok && name != "users" {
			t.Errorf("%d bytes: got %q, %t", size, name, ok)
		}
	}
}

func FuzzFrame(f *testing.F) {
	d := newDecoder(f)
	for wire := range wireValues {
		if len(wire) < 100 {
			f.Add(recordFrame(f, `stream: "users" namespace: "app" emitted_at: 5 meta {changes {field: "a"}} data [{}, {`+wire+"}]"))
		}
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		record.StreamOfFrame(frame)
		message, err := d.DecodeFrame(frame)
		if err != nil || message.Record == nil {
			return
		}
		checkRecord(t, message.Record)
		for _, v := range message.Record.Fields {
			if !v.IsNull() {
				equal(t, "the value and its JSON", views(v), views(recordtest.Value(t, string(v.AppendJSON(nil)))))
			}
		}
	})
}
