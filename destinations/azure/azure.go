// Package azure is destination-azure-blob-storage, which writes files to a container.
package azure

import (
	"cmp"
	"context"
	"regexp"

	"github.com/spillway/spillway/buffer/codec"
	"github.com/spillway/spillway/destinations"
	"github.com/spillway/spillway/destinations/internal/cloudstore"
	"github.com/spillway/spillway/destinations/objectstore"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/staging"
	blobs "github.com/spillway/spillway/staging/azure"
)

// Config is Airbyte's config, and then Spillway's own keys.
type Config struct {
	Account      string             `json:"azure_blob_storage_account_name" title:"Storage account" spec:"required" description:"The name of the storage account."`
	Container    string             `json:"azure_blob_storage_container_name" title:"Container" spec:"required" description:"The container, which must exist."`
	AccountKey   string             `json:"azure_blob_storage_account_key" title:"Account key" default:"" spec:"required,secret" description:"Give this, or a shared access signature, or a service principal."`
	Signature    string             `json:"shared_access_signature" title:"Shared access signature" spec:"secret" description:"A token that allows read, write, list and delete."`
	TenantID     string             `json:"azure_tenant_id" title:"Tenant ID" description:"The Microsoft Entra tenant of a service principal."`
	ClientID     string             `json:"azure_client_id" title:"Client ID" description:"The service principal's application ID."`
	ClientSecret string             `json:"azure_client_secret" title:"Client secret" spec:"secret" description:"The service principal's secret."`
	Domain       string             `json:"azure_blob_storage_endpoint_domain_name" title:"Endpoint domain" default:"blob.core.windows.net" description:"What follows the account's name in the host. With http:// or https:// in front, it is the account's whole URL."`
	SpillSizeMB  int64              `json:"azure_blob_storage_spill_size" title:"Blob size (MiB)" default:"500" min:"0" max:"1048576" description:"Size at which a blob is closed, or 0 for no limit but the disk cap. buffer.file_size_mb overrides it."`
	Format       objectstore.Format `json:"format" title:"Output format" oneof:"format_type" spec:"required"`
	cloudstore.Settings
}

// Connector is destination-azure-blob-storage.
var Connector = destinations.Connector[Config]{
	Name:             "destination-azure-blob-storage",
	Title:            "Azure Blob Storage",
	DocumentationURL: "https://github.com/spillway/spillway/blob/main/docs/connectors/azure-blob-storage.md",
	Modes:            []protocol.Mode{protocol.Overwrite, protocol.Append},
	New:              newDestination,
}

const largestBlobMB = 1 << 20

// trailingDots end a segment of a blob's name, where Azure drops them.
var trailingDots = regexp.MustCompile(`\.+(/|$)`)

func newDestination(config Config) (destinations.Destination, error) {
	store, err := blobs.New(blobs.Config{
		Account: config.Account, Container: config.Container, Domain: config.Domain,
		AccountKey: config.AccountKey, SharedAccessSignature: config.Signature,
		TenantID: config.TenantID, ClientID: config.ClientID, ClientSecret: config.ClientSecret,
		StallTimeout: config.StallTimeout(),
	})
	if err != nil {
		return nil, err
	}
	// Airbyte's connector does not compress text, so its configs must not either.
	for _, text := range []*codec.Config{(*codec.Config)(config.Format.CSV), (*codec.Config)(config.Format.JSONL)} {
		if text != nil && text.Compression == (codec.CompressionConfig{}) {
			text.Compression.None = &struct{}{}
		}
	}
	return config.New(config.Format, objectstore.Config{
		Connect:     func(context.Context) (staging.Store, error) { return store, nil },
		PathPattern: "${NAMESPACE}/${STREAM_NAME}/",
		FilePattern: "{date}_{timestamp}_{part_number}{format_extension}",
		Sanitise:    func(name string) string { return trailingDots.ReplaceAllString(name, "_$1") },
		FileSize:    cmp.Or(config.SpillSizeMB, largestBlobMB) << 20,
	})
}
