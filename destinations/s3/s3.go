// Package s3 is destination-s3, which writes files to Amazon S3 or a compatible store.
package s3

import (
	"context"

	"github.com/spillway/spillway/destinations"
	"github.com/spillway/spillway/destinations/internal/cloudstore"
	"github.com/spillway/spillway/destinations/objectstore"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/staging"
	bucket "github.com/spillway/spillway/staging/s3"
)

// Config is Airbyte's config, and Spillway's own keys from Checksum on.
type Config struct {
	AccessKeyID     string             `json:"access_key_id" title:"Access key ID" default:"" spec:"required,secret" description:"Leave it empty to use the role, or the default credential chain."`
	SecretAccessKey string             `json:"secret_access_key" title:"Secret access key" default:"" spec:"required,secret" description:"The secret of the access key."`
	RoleARN         string             `json:"role_arn" title:"Role ARN" examples:"arn:aws:iam::123456789012:role/airbyte" description:"A role to assume. It is ignored if there is an access key."`
	Bucket          string             `json:"s3_bucket_name" title:"Bucket name" min:"1" examples:"my-bucket" spec:"required" description:"The bucket, which must exist."`
	Path            string             `json:"s3_bucket_path" title:"Bucket path" examples:"data/airbyte" spec:"required" description:"The folder in the bucket to write to."`
	Region          string             `json:"s3_bucket_region" title:"Bucket region" default:"" examples:"us-east-1" spec:"required" description:"The bucket's region. Empty means that of the environment, or else us-east-1."`
	Format          objectstore.Format `json:"format" title:"Output format" oneof:"format_type" spec:"required"`
	Endpoint        string             `json:"s3_endpoint" title:"Endpoint" examples:"http://localhost:9000" description:"The URL of an S3-compatible store. Leave it empty for AWS."`
	PathPattern     string             `json:"s3_path_format" title:"Path format" default:"${NAMESPACE}/${STREAM_NAME}/${YEAR}_${MONTH}_${DAY}_${EPOCH}_" description:"What comes between the bucket path and the file name."`
	FilePattern     string             `json:"file_name_pattern" title:"File name pattern" default:"{part_number}{format_extension}" description:"What follows the path format, with nothing in between."`
	Checksum        bucket.Checksum    `json:"checksum" title:"Checksum" enum:"AUTO|CRC32|MD5" default:"AUTO" description:"The sum that the store checks each upload against. AUTO is CRC32, or MD5 if a compatible store refuses or ignores that."`
	cloudstore.Settings
}

// Connector is destination-s3.
var Connector = destinations.Connector[Config]{
	Name:             "destination-s3",
	Title:            "S3",
	DocumentationURL: "https://github.com/spillway/spillway/blob/main/docs/connectors/s3.md",
	Modes:            []protocol.Mode{protocol.Overwrite, protocol.Append},
	New:              newDestination,
}

func newDestination(config Config) (destinations.Destination, error) {
	return config.New(config.Format, objectstore.Config{
		Path: config.Path, PathPattern: config.PathPattern, FilePattern: config.FilePattern,
		Connect: func(ctx context.Context) (staging.Store, error) {
			return bucket.New(ctx, bucket.Config{
				Bucket: config.Bucket, Region: config.Region, Endpoint: config.Endpoint,
				AccessKeyID: config.AccessKeyID, SecretAccessKey: config.SecretAccessKey, RoleARN: config.RoleARN,
				Checksum: config.Checksum, StallTimeout: config.StallTimeout(),
			})
		},
	})
}
