package s3

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/spillway/spillway/staging"
	"github.com/spillway/spillway/staging/internal/remote"
)

// support is what a store does with If-None-Match on one kind of request. Some
// refuse it, some ignore it, and some enforce it on a Put alone.
type support struct{ atomic.Int32 }

const (
	conditionsUnknown int32 = iota
	conditionsOnTrial
	conditionsEnforced
	conditionsMissing
)

// The keys of the user metadata.
const generationKey, ownerKey, writerKey = "ab-generation-id", "spillway-owner", "spillway-writer"

// Put implements staging.Store, with one request of at most 5 GiB.
func (s *Store) Put(ctx context.Context, object staging.Object, body *io.SectionReader) error {
	return s.create(ctx, "write", &s.putConditions, object, func(ifNoneMatch *string) error {
		err := s.put(ctx, object, body, ifNoneMatch)
		// Sending one small object twice shows whether the condition is enforced.
		if err == nil && ifNoneMatch != nil && body.Size() < 1<<20 && s.putConditions.CompareAndSwap(conditionsUnknown, conditionsOnTrial) {
			if statusOf(s.put(ctx, object, body, ifNoneMatch)) == http.StatusPreconditionFailed {
				s.putConditions.CompareAndSwap(conditionsOnTrial, conditionsEnforced)
			}
		}
		return err
	})
}

func (s *Store) put(ctx context.Context, object staging.Object, body *io.SectionReader, ifNoneMatch *string) error {
	return s.withChecksum(func(checksum Checksum) error {
		sum, err := checksum.of(body)
		if err != nil {
			return err
		}
		out, err := s.client.PutObject(ctx, &s3.PutObjectInput{
			Bucket: s.bucket, Key: &object.Key, Metadata: metadata(object.Meta), IfNoneMatch: ifNoneMatch,
			Body: remote.Rewound(body), ContentLength: new(body.Size()), ChecksumCRC32: sum.crc32, ContentMD5: sum.md5,
		}, unsignedPayload, retryConflicts)
		if err == nil {
			s.noteEcho(out.ChecksumCRC32)
		}
		return err
	})
}

func retryConflicts(o *s3.Options) {
	o.Retryer = retry.AddWithErrorCodes(o.Retryer, "ConditionalRequestConflict")
}

// create runs the request that makes an object appear. Unless the store is
// known to enforce If-None-Match, it looks for the object first.
func (s *Store) create(ctx context.Context, action string, known *support, object staging.Object, write func(ifNoneMatch *string) error) error {
	if object.Replace {
		return s.explain(action, object.Key, write(nil))
	}
	conditions := known.Load()
	if conditions != conditionsEnforced {
		if _, err := s.Stat(ctx, object.Key); err == nil {
			return s.explain(action, object.Key, staging.ErrExists)
		} else if !errors.Is(err, staging.ErrNotFound) {
			return err
		}
	}
	if conditions != conditionsMissing {
		if err := write(new("*")); statusOf(err) != http.StatusNotImplemented {
			return s.explain(action, object.Key, err)
		}
		known.Store(conditionsMissing)
		return s.create(ctx, action, known, object, write)
	}
	return s.explain(action, object.Key, write(nil))
}

func metadata(meta staging.Meta) map[string]string {
	pairs := map[string]string{generationKey: meta.Generation, ownerKey: meta.Owner, writerKey: meta.Writer}
	maps.DeleteFunc(pairs, func(_, value string) bool { return value == "" })
	return pairs
}
