// Package s3 is a staging.Store on Amazon S3 and on the stores that copy its API.
package s3

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/staging/internal/remote"
)

// Config says where a bucket is and how to sign in. Keys win over RoleARN; with
// neither, the AWS default credential chain is used.
type Config struct {
	Bucket string
	// Region defaults to that of the environment, then to us-east-1.
	Region string
	// Endpoint is empty for AWS. Any other is addressed in path style.
	Endpoint                     string
	AccessKeyID, SecretAccessKey string
	RoleARN                      string
	Checksum                     Checksum
	// GCS keeps to what the XML API of Google Cloud Storage takes.
	GCS bool
	// StallTimeout is how long a connection may make no progress. Zero means two minutes.
	StallTimeout time.Duration
}

// GCSEndpoint is Google's endpoint. Naming it implies Config.GCS.
const GCSEndpoint = "https://storage.googleapis.com"

// Store is one bucket. It implements staging.Store.
type Store struct {
	client  *s3.Client
	bucket  *string
	gcs     bool
	network *remote.Network
	slots   remote.Slots
	limits  limits

	// What a compatible store can do is learned from its first replies.
	mayDropCRC32                      bool
	useMD5                            atomic.Bool
	putConditions, completeConditions support
}

type limits struct {
	parts    int
	copySize int64
}

// New finds the credentials. It sends nothing to the bucket.
func New(ctx context.Context, config Config) (*Store, error) {
	s := &Store{
		bucket:  &config.Bucket,
		gcs:     config.GCS,
		network: &remote.Network{StallTimeout: config.StallTimeout},
		slots:   remote.NewSlots(),
		limits:  limits{parts: 10_000, copySize: 5 << 30},
	}
	if config.Endpoint != "" {
		endpoint, err := remote.ParseEndpoint(config.Endpoint)
		if err != nil {
			return nil, err
		}
		config.Endpoint = endpoint.String()
		s.gcs = s.gcs || "https://"+endpoint.Host == GCSEndpoint
	}
	shared, err := s.signIn(ctx, config)
	if err != nil {
		return nil, err
	}
	s.client = s3.NewFromConfig(shared, func(o *s3.Options) {
		if config.Endpoint != "" {
			o.BaseEndpoint = &config.Endpoint
		}
		o.UsePathStyle = o.BaseEndpoint != nil
		// The SDK's own checksums need a chunked encoding that many stores lack.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.ContinueHeaderThresholdBytes = -1 // it would cost each part a round trip
		o.APIOptions = append(o.APIOptions, addPlainRequests)
	})

	compatible := s.client.Options().BaseEndpoint != nil
	s.mayDropCRC32 = compatible && config.Checksum != CRC32
	s.useMD5.Store(s.gcs || config.Checksum == MD5)
	conditions := conditionsUnknown
	switch {
	case s.gcs: // it has none for multipart uploads, and its own header cannot join x-amz ones
		conditions = conditionsMissing
	case !compatible:
		conditions = conditionsEnforced
	}
	s.putConditions.Store(conditions)
	s.completeConditions.Store(conditions)
	return s, nil
}

// Credentials returns the current credentials, for a service that reads the bucket.
func (s *Store) Credentials(ctx context.Context) (aws.Credentials, error) {
	found, err := s.client.Options().Credentials.Retrieve(ctx)
	return found, signInError(err)
}

func (s *Store) signIn(ctx context.Context, config Config) (aws.Config, error) {
	options := []func(*awsconfig.LoadOptions) error{
		awsconfig.WithRegion(config.Region),
		awsconfig.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(s.network.Configure)),
		awsconfig.WithDefaultsMode(aws.DefaultsModeLegacy), // the others replace the dialer
		awsconfig.WithRetryer(s.retryer),
		awsconfig.WithLogger(logging.Nop{}),
	}
	if (config.AccessKeyID == "") != (config.SecretAccessKey == "") {
		return aws.Config{}, protocol.ConfigErrorf("give both the access key ID and its secret, or neither")
	}
	if config.AccessKeyID != "" {
		keys := credentials.NewStaticCredentialsProvider(config.AccessKeyID, config.SecretAccessKey, "")
		options = append(options, awsconfig.WithCredentialsProvider(keys))
	}
	shared, err := awsconfig.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return shared, protocol.ConfigErrorf("the AWS settings of the environment are invalid: %w", err)
	}
	shared.Region = cmp.Or(shared.Region, "us-east-1")
	if config.AccessKeyID == "" && config.RoleARN != "" {
		// Trust policies written for Airbyte may test the session name and the external id.
		role := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(shared), config.RoleARN, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.Duration = "airbyte-sts-session", time.Hour
			if id := os.Getenv("AWS_ASSUME_ROLE_EXTERNAL_ID"); id != "" {
				o.ExternalID = &id
			}
		})
		shared.Credentials = aws.NewCredentialsCache(role, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 10 * time.Minute })
	}
	_, err = shared.Credentials.Retrieve(ctx)
	return shared, signInError(err)
}

func (s *Store) retryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = remote.Attempts
		o.RateLimiter = ratelimit.None
		o.Retryables = retryables
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, err error) (time.Duration, error) {
			if s.network.Unreachable() {
				return 0, err
			}
			longest := min(remote.FirstWait<<attempt/2, remote.LongestWait)
			return longest/2 + rand.N(longest/2), nil
		})
	})
}

var retryables = append(retry.IsErrorRetryables{
	retry.NoRetryCanceledError{},
	retry.RetryableHTTPStatusCode{Codes: map[int]struct{}{http.StatusRequestTimeout: {}, http.StatusTooManyRequests: {}}},
	// A reply of 200 can hold InternalError; BadDigest is damage on the way.
	retry.RetryableErrorCode{Codes: map[string]struct{}{"InternalError": {}, "BadDigest": {}, "IncompleteBody": {}, "OperationAborted": {}}},
	retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
		if remote.IsWrongEndpoint(err) {
			return aws.FalseTernary
		}
		if _, cutShort := errors.AsType[*smithy.DeserializationError](err); cutShort && statusOf(err) == http.StatusOK {
			return aws.TrueTernary
		}
		return aws.UnknownTernary
	}),
}, retry.DefaultRetryables...)

// addPlainRequests drops, before signing, two things that S3 does not need and
// that Google's front end rewrites or refuses.
func addPlainRequests(stack *middleware.Stack) error {
	return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("PlainRequests",
		func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
			request := in.Request.(*smithyhttp.Request)
			request.Header.Del("Accept-Encoding")
			query := request.URL.Query()
			query.Del("x-id")
			request.URL.RawQuery = query.Encode()
			return next.HandleFinalize(ctx, in)
		}), "Signing", middleware.Before)
}
