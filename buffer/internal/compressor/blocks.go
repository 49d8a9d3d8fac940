package compressor

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"
)

// snappyPiece is the length that Snappy's own compressor takes at a time.
const snappyPiece = 64 << 10

// Snappy writes one raw block: the whole length, then each piece less its own length.
func Snappy() Codec {
	return Codec{Memory: 256 << 10, New: func() Func {
		scratch := make([]byte, s2.MaxEncodedLen(snappyPiece))
		return func(w io.Writer, head, body []byte) error {
			if _, err := w.Write(binary.AppendUvarint(scratch[:0], uint64(len(head)+len(body)))); err != nil {
				return err
			}
			for _, part := range [...][]byte{head, body} {
				for at := 0; at < len(part); at += snappyPiece {
					block := s2.EncodeSnappy(scratch, part[at:min(at+snappyPiece, len(part))])
					_, prefix := binary.Uvarint(block)
					if _, err := w.Write(block[prefix:]); err != nil {
						return err
					}
				}
			}
			return nil
		}
	}}
}

// LZ4 writes one raw block.
func LZ4() Codec {
	const kept = 1 << 20
	return Codec{Memory: kept + 256<<10, New: func() Func {
		var matcher lz4.Compressor
		scratch := make([]byte, kept)
		return func(w io.Writer, head, body []byte) error {
			block := scratch
			if bound := lz4.CompressBlockBound(len(body)); bound > kept {
				block = make([]byte, bound)
			}
			size, err := matcher.CompressBlock(body, block)
			if err != nil {
				return err
			}
			return writeLZ4(w, head, block[:max(size, 1)])
		}
	}}
}

// writeLZ4 makes head the first literals of block. The count of literals is the
// high half of the first byte, and from 15 up continues in bytes until one is below 255.
func writeLZ4(w io.Writer, head, block []byte) error {
	const inToken, inByte = 15, 255
	literals, start := int(block[0]>>4), 1
	for more := literals == inToken; more; start++ {
		literals += int(block[start])
		more = block[start] == inByte
	}
	literals += len(head)
	count := []byte{byte(min(literals, inToken))<<4 | block[0]&0x0f}
	if rest := literals - inToken; rest >= 0 {
		count = append(append(count, bytes.Repeat([]byte{inByte}, rest/inByte)...), byte(rest%inByte))
	}
	return writeBoth(w, append(count, head...), block[start:])
}
