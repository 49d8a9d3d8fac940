// Package local is destination-local, which writes files to a folder.
package local

import (
	"context"

	"github.com/spillway/spillway/destinations"
	"github.com/spillway/spillway/destinations/objectstore"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/staging"
	folder "github.com/spillway/spillway/staging/local"
)

// Config is the connector's config.
type Config struct {
	Path        string             `json:"destination_path" title:"Destination folder" min:"1" examples:"/local/data" description:"The folder to write to. It is made if it is missing." spec:"required"`
	Format      objectstore.Format `json:"format" title:"Output format" oneof:"format_type" spec:"required"`
	PathPattern string             `json:"path_format" title:"Path format" default:"${NAMESPACE}/${STREAM_NAME}/${YEAR}_${MONTH}_${DAY}_${EPOCH}_" description:"What comes between the folder and the file name."`
	FilePattern string             `json:"file_name_pattern" title:"File name pattern" default:"{part_number}{format_extension}" description:"What follows the path format, with nothing in between."`
	// S3PathPattern lets the patterns of an S3 config be copied as they are.
	S3PathPattern *string `json:"s3_path_format" spec:"hidden"`
	objectstore.Options
	destinations.Settings
}

// Connector is destination-local.
var Connector = destinations.Connector[Config]{
	Name:             "destination-local",
	Title:            "Local files",
	DocumentationURL: "https://github.com/spillway/spillway/blob/main/docs/connectors/local.md",
	Modes:            []protocol.Mode{protocol.Overwrite, protocol.Append},
	New:              newDestination,
}

func newDestination(config Config) (destinations.Destination, error) {
	format, err := config.Format.New()
	if err != nil {
		return nil, err
	}
	if config.S3PathPattern != nil {
		config.PathPattern = *config.S3PathPattern
	}
	return objectstore.New(objectstore.Config{
		Connect: func(context.Context) (staging.Store, error) { return folder.New(config.Path), nil },
		Format:  format, PathPattern: config.PathPattern, FilePattern: config.FilePattern, Options: config.Options,
		PutSize: 8 << 20, Requests: 16, Memory: folder.Memory,
	})
}
