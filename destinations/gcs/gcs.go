// Package gcs is destination-gcs, which writes files to Google Cloud Storage
// through its S3-compatible API.
package gcs

import (
	"cmp"
	"context"

	"github.com/spillway/spillway/destinations"
	"github.com/spillway/spillway/destinations/internal/cloudstore"
	"github.com/spillway/spillway/destinations/objectstore"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/staging"
	"github.com/spillway/spillway/staging/s3"
)

// Config is Airbyte's config, and Spillway's own keys from Endpoint on.
type Config struct {
	Bucket     string             `json:"gcs_bucket_name" title:"Bucket name" min:"1" examples:"my-bucket" spec:"required" description:"The bucket, which must exist."`
	Path       string             `json:"gcs_bucket_path" title:"Bucket path" examples:"data/airbyte" spec:"required" description:"The folder in the bucket to write to."`
	Region     string             `json:"gcs_bucket_region" spec:"hidden"` // Google finds a bucket by its name
	Credential Credential         `json:"credential" title:"Authentication" oneof:"credential_type" default:"HMAC_KEY" spec:"required"`
	Format     objectstore.Format `json:"format" title:"Output format" oneof:"format_type" spec:"required"`
	Endpoint   string             `json:"gcs_endpoint" title:"Endpoint" examples:"https://storage.europe-west3.rep.googleapis.com" description:"A regional or private endpoint, in place of storage.googleapis.com."`
	cloudstore.Settings
}

// Credential is a way to sign in.
type Credential struct {
	HMAC *HMACKey `variant:"HMAC_KEY" title:"HMAC key"`
}

// HMACKey is a key of a service account or a user.
type HMACKey struct {
	AccessID string `json:"hmac_key_access_id" title:"Access ID" min:"1" spec:"required,secret" description:"The access ID of an HMAC key."`
	Secret   string `json:"hmac_key_secret" title:"Secret" min:"1" spec:"required,secret" description:"The key's secret."`
}

// Connector is destination-gcs.
var Connector = destinations.Connector[Config]{
	Name:             "destination-gcs",
	Title:            "Google Cloud Storage",
	DocumentationURL: "https://github.com/spillway/spillway/blob/main/docs/connectors/gcs.md",
	Modes:            []protocol.Mode{protocol.Overwrite, protocol.Append},
	New:              newDestination,
}

func newDestination(config Config) (destinations.Destination, error) {
	return config.New(config.Format, objectstore.Config{
		Path: config.Path, PathPattern: objectstore.DefaultPathPattern, FilePattern: objectstore.DefaultFilePattern,
		Connect: func(ctx context.Context) (staging.Store, error) {
			return s3.New(ctx, s3.Config{
				GCS: true, Bucket: config.Bucket, Region: "auto", Endpoint: cmp.Or(config.Endpoint, s3.GCSEndpoint),
				AccessKeyID: config.Credential.HMAC.AccessID, SecretAccessKey: config.Credential.HMAC.Secret,
				StallTimeout: config.StallTimeout(),
			})
		},
	})
}
