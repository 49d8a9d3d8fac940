package s3

import (
	"context"
	"encoding/json"
	"io"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/spillway/spillway/staging"
	"github.com/spillway/spillway/staging/internal/remote"
)

// upload is a receipt. It lists the parts because Airbyte's IAM policy does not allow ListParts.
type upload struct {
	ID    string
	Parts []part
}

type part struct {
	ETag  *string
	CRC32 *string `json:",omitempty"`
}

// Stage implements staging.Store, with a multipart upload that lacks only its completion.
func (s *Store) Stage(ctx context.Context, object staging.Object, body *io.SectionReader) ([]byte, error) {
	parts := remote.Split(body.Size(), remote.PartSize, s.limits.parts)
	var staged upload
	err := s.withChecksum(func(checksum Checksum) (err error) {
		staged, err = s.upload(ctx, object, checksum, parts.Count, func(ctx context.Context, id *string, i int) (part, error) {
			content := parts.Of(body, i)
			sum, err := checksum.of(content)
			if err != nil {
				return part{}, err
			}
			out, err := s.client.UploadPart(ctx, &s3.UploadPartInput{
				Bucket: s.bucket, Key: &object.Key, UploadId: id, PartNumber: new(int32(i + 1)),
				Body: content, ContentLength: new(content.Size()), ChecksumCRC32: sum.crc32, ContentMD5: sum.md5,
			}, unsignedPayload)
			if err != nil {
				return part{}, err
			}
			s.noteEcho(out.ChecksumCRC32)
			return part{ETag: out.ETag, CRC32: out.ChecksumCRC32}, nil
		})
		return err
	})
	if err != nil {
		return nil, s.explain("upload", object.Key, err)
	}
	return json.Marshal(staged)
}

// upload begins a multipart upload and sends its parts. If it fails, it aborts the upload.
func (s *Store) upload(ctx context.Context, object staging.Object, checksum Checksum, count int,
	send func(ctx context.Context, id *string, i int) (part, error),
) (upload, error) {
	input := &s3.CreateMultipartUploadInput{Bucket: s.bucket, Key: &object.Key, Metadata: metadata(object.Meta)}
	if checksum == CRC32 {
		input.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32
	}
	begun, err := s.client.CreateMultipartUpload(ctx, input)
	if err != nil {
		return upload{}, err
	}
	u := upload{ID: aws.ToString(begun.UploadId), Parts: make([]part, count)}
	if attempts, _ := retry.GetAttemptResults(begun.ResultMetadata); len(attempts.Results) > 1 {
		err = s.abortOthers(ctx, object.Key, u.ID) // a try whose reply was lost began one too
	}
	if err == nil {
		err = s.slots.Each(ctx, count, func(ctx context.Context, i int) (err error) {
			u.Parts[i], err = send(ctx, &u.ID, i)
			return err
		})
	}
	if err != nil {
		remote.CleanUp(ctx, func(ctx context.Context) error { return s.abort(ctx, object.Key, u.ID) })
	}
	return u, err
}

// Complete implements staging.Store.
func (s *Store) Complete(ctx context.Context, object staging.Object, receipt []byte) error {
	u, err := remote.ReadReceipt[upload](object.Key, receipt)
	if err != nil {
		return err
	}
	return s.complete(ctx, object, u)
}

func (s *Store) complete(ctx context.Context, object staging.Object, u upload) error {
	parts := make([]types.CompletedPart, len(u.Parts))
	for i, p := range u.Parts {
		parts[i] = types.CompletedPart{PartNumber: new(int32(i + 1)), ETag: p.ETag, ChecksumCRC32: p.CRC32}
	}
	return s.create(ctx, "complete", &s.completeConditions, object, func(ifNoneMatch *string) error {
		_, err := s.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: s.bucket, Key: &object.Key, UploadId: &u.ID, IfNoneMatch: ifNoneMatch,
			MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		})
		return err
	})
}

// Abort implements staging.Store.
func (s *Store) Abort(ctx context.Context, key string, receipt []byte) error {
	u, err := remote.ReadReceipt[upload](key, receipt)
	if err != nil {
		return err
	}
	return s.abort(ctx, key, u.ID)
}

func (s *Store) abort(ctx context.Context, key, id string) error {
	_, err := s.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: s.bucket, Key: &key, UploadId: &id})
	return remote.IgnoreNotFound(s.explain("abort the upload of", key, err))
}

// Sweep implements staging.Store. It asks for each key, because MinIO lists
// uploads only by their whole key.
func (s *Store) Sweep(ctx context.Context, _ string, keys []string) error {
	return s.slots.Each(ctx, len(keys), func(ctx context.Context, i int) error {
		return s.abortOthers(ctx, keys[i], "")
	})
}

// abortOthers aborts every upload to key but the one with the given id.
func (s *Store) abortOthers(ctx context.Context, key, keep string) error {
	pages := s3.NewListMultipartUploadsPaginator(s.client, &s3.ListMultipartUploadsInput{
		Bucket: s.bucket, Prefix: &key, EncodingType: types.EncodingTypeUrl,
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return remote.IgnoreNotFound(s.explain("list the uploads of", key, err))
		}
		for _, u := range page.Uploads {
			if id := aws.ToString(u.UploadId); id != keep && listedKey(u.Key, page.EncodingType) == key {
				if err := s.abort(ctx, key, id); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
