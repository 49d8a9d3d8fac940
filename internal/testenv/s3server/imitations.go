package s3server

import (
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/spillway/spillway/internal/testenv/faultproxy"
)

// The functions here are values for faultproxy.Options.Wrap. Each makes the
// server as limited as some other store.

// refusing returns a Wrap that refuses the requests that match.
func refusing(status int, code string, match func(*http.Request) bool) func(http.Handler) http.Handler {
	return func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if match(r) {
				faultproxy.Refuse(w, r, status, code)
				return
			}
			server.ServeHTTP(w, r)
		})
	}
}

func hasChecksumHeader(r *http.Request) bool {
	for name := range r.Header {
		if strings.HasPrefix(name, "X-Amz-Checksum-") || name == "X-Amz-Sdk-Checksum-Algorithm" || name == "X-Amz-Trailer" {
			return true
		}
	}
	return false
}

func isConditionalWrite(r *http.Request) bool {
	return r.Header.Get("If-None-Match") != "" && r.Method != http.MethodGet && r.Method != http.MethodHead
}

// DemandsChecksum is a bucket with Object Lock.
var DemandsChecksum = refusing(http.StatusBadRequest, "InvalidRequest", func(r *http.Request) bool {
	action := faultproxy.Action(r)
	return (action == "PutObject" || action == "UploadPart" || action == "DeleteObjects") &&
		!hasChecksumHeader(r) && r.Header.Get("Content-Md5") == ""
})

// RefusesChecksumHeaders is a store that knows only Content-MD5.
var RefusesChecksumHeaders = refusing(http.StatusNotImplemented, "NotImplemented", hasChecksumHeader)

// RefusesConditions is a store that answers If-None-Match with an error.
var RefusesConditions = refusing(http.StatusNotImplemented, "NotImplemented", isConditionalWrite)

// IgnoresNewHeaders is an old store, which overlooks If-None-Match and x-amz-checksum-*.
func IgnoresNewHeaders(server http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name := range r.Header {
			if name == "If-None-Match" || strings.Contains(name, "-Checksum-") {
				r.Header.Del(name)
			}
		}
		server.ServeHTTP(w, signAgain(r))
	})
}

// IgnoresConditionsOnCompletion enforces If-None-Match on a single request, but not on a multipart upload.
func IgnoresConditionsOnCompletion(server http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if faultproxy.Action(r) == "CompleteMultipartUpload" {
			r.Header.Del("If-None-Match")
			r = signAgain(r)
		}
		server.ServeHTTP(w, r)
	})
}

func signAgain(r *http.Request) *http.Request {
	keys := aws.Credentials{AccessKeyID: AccessKeyID, SecretAccessKey: SecretAccessKey}
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	if err := signer.SignHTTP(r.Context(), keys, r, r.Header.Get("X-Amz-Content-Sha256"), "s3", Region, time.Now()); err != nil {
		panic(err)
	}
	return r
}

// LikeGCS refuses what the XML API of Google Cloud Storage does not take. Like
// Google's front end it also alters Accept-Encoding, which breaks a signature that covers it.
func LikeGCS(server http.Handler) http.Handler {
	return refusing(http.StatusBadRequest, "InvalidArgument", func(r *http.Request) bool {
		action := faultproxy.Action(r)
		return hasChecksumHeader(r) || isConditionalWrite(r) || r.URL.Query().Has("x-id") ||
			action == "DeleteObjects" || action == "UploadPartCopy"
	})(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Accept-Encoding", "identity,gzip(gfe)")
		server.ServeHTTP(w, r)
	}))
}
