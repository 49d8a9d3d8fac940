package objectstore

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/spillway/spillway/destinations"
	"github.com/spillway/spillway/destinations/objectstore/internal/hive"
	"github.com/spillway/spillway/destinations/objectstore/internal/ledger"
	"github.com/spillway/spillway/internal/parallel"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/staging"
)

// manifestDisk is set aside for manifests while they are written.
const manifestDisk = 64 << 20

// writer is a destinations.Writer and a destinations.Ledger.
type writer struct {
	*session
	uploads atomic.Uint64
	// probed are the keys of a probe's files.
	probed []string
}

var _ destinations.Ledger = (*writer)(nil)

// Open implements destinations.Destination.
func (d *destination) Open(ctx context.Context, sync *destinations.Sync) (_ destinations.Writer, _ destinations.Plan, err error) {
	defer hive.HideValues(&err)
	s, err := d.connect(ctx, sync)
	if err != nil {
		return nil, destinations.Plan{}, err
	}
	w := &writer{session: s}
	if err := s.ledger.Claim(ctx, s.place); err != nil {
		ctx, cancel := ledger.Grace(ctx)
		defer cancel()
		_ = w.release(ctx) // or else the next run does
		return nil, destinations.Plan{}, err
	}
	plan := destinations.Plan{
		Format:          d.Format,
		Partitioner:     func(stream *protocol.Stream) destinations.Partitioner { return s.partitioners[stream.Index] },
		AttachmentPath:  s.attachmentPath,
		CommitFromSpool: d.PutSize,
		FileSize:        d.FileSize, MaxFileSize: d.MaxFileSize, Stagers: d.Stagers,
		Memory: d.Memory, Disk: min(manifestDisk, sync.DiskLimit/8),
	}
	if sync.Probe {
		plan.CommitFromSpool = 0 // the ledger tries Put, so let the row try Stage
	}
	return w, plan, nil
}

func (s *session) attachmentPath(stream *protocol.Stream, relative string) (string, error) {
	key := s.layout.Places[stream.Index].AttachmentKey(relative)
	return key, s.checkKey(stream, key)
}

// Claim returns what Open found.
func (w *writer) Claim(context.Context) ([]*destinations.Entry, error) { return w.entries(), nil }

// Spans implements destinations.Ledger.
func (w *writer) Spans(ctx context.Context, visit func(*protocol.Stream, uuid.UUID, io.Reader) error) error {
	return w.ledger.Spans(ctx, visit)
}

// objectOf gives the same answer each time for a file. next is above the file's part number.
func (w *writer) objectOf(ctx context.Context, file *destinations.File) (object staging.Object, next int64, err error) {
	key := file.Attachment
	if key == "" {
		place := w.layout.Places[file.Stream.Index]
		first, err := place.FirstNumber(ctx, w.store, file.Partition != "")
		if err != nil {
			return object, 0, err
		}
		key, next = place.Key(file.Partition, first, file.Number)
	}
	return staging.Object{Key: key, Meta: staging.Meta{
		Generation: generationOf(file.Stream), Owner: w.owner(file.Stream, key, file.Attachment != ""), Writer: w.sync.RunID.String(),
	}}, next, w.checkKey(file.Stream, key)
}

// Stage returns a receipt that is the number of the upload's note, and then the store's receipt.
func (w *writer) Stage(ctx context.Context, file *destinations.File) (_ []byte, err error) {
	defer hive.HideValues(&err)
	object, _, err := w.objectOf(ctx, file)
	if err != nil {
		return nil, err
	}
	note := w.uploads.Add(1)
	if err := w.ledger.NoteUpload(ctx, w.streams[file.Stream.Index], note, object.Key); err != nil {
		return nil, w.ledger.Blame(ctx, err)
	}
	receipt, err := w.store.Stage(ctx, object, file.Reader())
	if err != nil {
		return nil, w.ledger.Blame(ctx, err)
	}
	return append(binary.BigEndian.AppendUint64(nil, note), receipt...), nil
}

func storeReceipt(file *destinations.File) []byte { return file.Receipt[8:] }

func (w *writer) forgetUpload(ctx context.Context, file *destinations.File) error {
	return w.ledger.ForgetUpload(ctx, w.streams[file.Stream.Index], binary.BigEndian.Uint64(file.Receipt))
}

// abort drops a file's upload, if it was staged.
func (w *writer) abort(ctx context.Context, file *destinations.File) error {
	if file.Receipt == nil {
		return nil
	}
	object, _, err := w.objectOf(ctx, file)
	if err != nil {
		return err
	}
	if err := w.store.Abort(ctx, object.Key, storeReceipt(file)); err != nil {
		return err
	}
	return w.forgetUpload(ctx, file)
}

// Close implements destinations.Writer.
func (w *writer) Close(ctx context.Context, abandoned iter.Seq2[*destinations.File, error]) (err error) {
	defer hive.HideValues(&err)
	return cmp.Or(parallel.Each(ctx, w.Requests, abandoned, w.abort), w.release(ctx))
}

func (w *writer) release(ctx context.Context) error {
	err := w.ledger.Close(ctx)
	if w.sync.Probe {
		err = errors.Join(err, w.ledger.Erase(ctx, w.probed))
	}
	return cmp.Or(err, w.disconnect())
}
