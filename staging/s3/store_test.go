package s3

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/testenv/faultproxy"
	"github.com/spillway/spillway/internal/testenv/s3server"
	"github.com/spillway/spillway/staging"
	"github.com/spillway/spillway/staging/internal/remote"
	"github.com/spillway/spillway/staging/storetest"
)

// TestMain keeps the SDK from the machine's own credentials and from metadata services.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	_ = os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	_ = os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	m.Run()
}

// rig is a store on a new bucket, behind a proxy.
type rig struct {
	*testing.T
	*Store
	server *s3server.Server
	proxy  *faultproxy.Proxy
}

func newRig(t *testing.T, server *s3server.Server, config Config, options faultproxy.Options) rig {
	proxy := faultproxy.HTTP(t, server.Address, options)
	config.Endpoint, config.Bucket = "http://"+proxy.Address, server.NewBucket(t)
	return rig{t, open(t, config), server, proxy}
}

func open(t *testing.T, config Config) *Store {
	if config.AccessKeyID == "" {
		config.AccessKeyID, config.SecretAccessKey = s3server.AccessKeyID, s3server.SecretAccessKey
	}
	store, err := New(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func body(content []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
}

func numbered(size int) []byte {
	content := make([]byte, size)
	for i := range content {
		content[i] = byte(i % 251)
	}
	return content
}

func (r rig) want(err, want error) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Fatalf("got error %v, want %v", err, want)
	}
}

func (r rig) upload(object staging.Object, content []byte) error {
	r.Helper()
	receipt, err := r.Stage(r.Context(), object, body(content))
	r.want(err, nil)
	return r.Complete(r.Context(), object, receipt)
}

func (r rig) wantContent(key string, want []byte) {
	r.Helper()
	if got, err := os.ReadFile(filepath.Join(r.server.Folder(*r.bucket), key)); err != nil || !bytes.Equal(got, want) {
		r.Fatalf("%s has other content, %d bytes for %d: %v", key, len(got), len(want), err)
	}
}

func (r rig) wantNoUploads() {
	r.Helper()
	if keys := r.server.Uploads(r, *r.bucket); len(keys) > 0 {
		r.Errorf("unfinished uploads: %q", keys)
	}
}

func (r rig) requests(action string) []faultproxy.Request {
	return slices.DeleteFunc(r.proxy.Requests(), func(request faultproxy.Request) bool { return request.Action != action })
}

// exercise uses each kind of request, and never writes over an object.
func (r rig) exercise(size int) {
	ctx, content := r.Context(), numbered(size)
	r.want(r.Put(ctx, staging.Object{Key: "put", Replace: true}, body(content)), nil)
	if err := r.upload(staging.Object{Key: "staged"}, content); !errors.Is(err, staging.ErrExists) { // as after a lost reply
		r.want(remote.IgnoreNotFound(err), nil)
	}
	r.want(r.Put(ctx, staging.Object{Key: "staged"}, body(nil)), staging.ErrExists)
	r.want(r.Copy(ctx, staging.Listed{Key: "staged", Size: int64(size)}, "copy"), nil)
	reader, err := r.Get(ctx, "copy")
	r.want(err, nil)
	defer reader.Close()
	if got, err := io.ReadAll(reader); err != nil || !bytes.Equal(got, content) {
		r.Fatalf("read %d bytes of %d: %v", len(got), size, err)
	}
	r.wantContent("put", content)
	r.want(r.Delete(ctx, []string{"put", "staged"}), nil)
	var keys []string
	for listed, err := range r.List(ctx, "") {
		r.want(err, nil)
		keys = append(keys, listed.Key)
	}
	if !slices.Equal(keys, []string{"copy"}) {
		r.Errorf("listed %q", keys)
	}
	r.wantNoUploads()
}

func TestStore(t *testing.T) {
	server := s3server.Start(t)
	t.Run("Contract", func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) staging.Store {
			return open(t, Config{Endpoint: server.URL, Bucket: server.NewBucket(t)})
		})
	})
	for name, test := range map[string]func(*testing.T, *s3server.Server){
		"CompatibleStores": compatibleStores, "Faults": faults, "SlowUploadIsNoStall": slowUpload, "Damage": damage,
		"PartLimit": partLimit, "LargeCopy": largeCopy, "FailedStage": failedStage, "Errors": serviceErrors,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server)
		})
	}
}

func TestTLS(t *testing.T) {
	server := s3server.StartTLS(t)
	config := Config{Endpoint: server.Address, Bucket: server.NewBucket(t)}
	wantFailure(t, open(t, config).Put(t.Context(), staging.Object{Key: "a"}, body(nil)), "config_error", "AWS_CA_BUNDLE")
	t.Setenv("AWS_CA_BUNDLE", server.CertFile)
	rig{T: t, Store: open(t, config), server: server}.exercise(remote.PartSize + 1)
}

func compatibleStores(t *testing.T, server *s3server.Server) {
	for name, c := range map[string]struct {
		config Config
		wrap   func(http.Handler) http.Handler
		sum    string
		looks  bool
	}{
		"demands a checksum":      {Config{}, s3server.DemandsChecksum, "X-Amz-Checksum-Crc32", false},
		"demands one, told MD5":   {Config{Checksum: MD5}, s3server.DemandsChecksum, "Content-Md5", false},
		"refuses x-amz-checksum":  {Config{}, s3server.RefusesChecksumHeaders, "Content-Md5", false},
		"refuses conditions":      {Config{Checksum: CRC32}, s3server.RefusesConditions, "X-Amz-Checksum-Crc32", true},
		"ignores the new headers": {Config{}, s3server.IgnoresNewHeaders, "Content-Md5", true},
		"completes regardless":    {Config{}, s3server.IgnoresConditionsOnCompletion, "X-Amz-Checksum-Crc32", false},
		"GCS":                     {Config{GCS: true}, s3server.LikeGCS, "Content-Md5", true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, server, c.config, faultproxy.Options{Wrap: c.wrap})
			r.exercise(100)
			r.want(r.Put(t.Context(), staging.Object{Key: "taken"}, body([]byte("first"))), nil)
			heads := len(r.requests("HeadObject"))
			r.want(r.Put(t.Context(), staging.Object{Key: "taken"}, body([]byte("second"))), staging.ErrExists)
			if looked := len(r.requests("HeadObject")) > heads; looked != c.looks {
				t.Errorf("looked before a Put: %v", looked)
			}
			r.want(r.upload(staging.Object{Key: "taken"}, []byte("third")), staging.ErrExists)
			r.wantContent("taken", []byte("first"))
			for _, part := range r.requests("UploadPart") {
				if part.Header.Get(c.sum) == "" {
					t.Errorf("a part lacks %s: %v", c.sum, part.Header)
				}
			}
		})
	}
}

// faults makes every second try of each kind of request fail, the first included.
func faults(t *testing.T, server *s3server.Server) {
	for name, fault := range map[string]faultproxy.Fault{
		"500": faultproxy.InternalError, "503": faultproxy.SlowDown, "reset": faultproxy.Reset,
		"stall": faultproxy.Stall, "lost reply": faultproxy.LostReply, "cut reply": faultproxy.CutReply,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tries, config := map[string]int{}, Config{}
			if fault == faultproxy.Stall {
				config.StallTimeout = 200 * time.Millisecond
			}
			newRig(t, server, config, faultproxy.Options{Decide: func(request faultproxy.Request) faultproxy.Fault {
				if tries[request.Action]++; tries[request.Action]%2 == 1 {
					return fault
				}
				return faultproxy.None
			}}).exercise(100_000)
		})
	}
}

// dripping takes a while over each read.
type dripping struct{ io.ReaderAt }

func (d dripping) ReadAt(p []byte, offset int64) (int, error) {
	time.Sleep(20 * time.Millisecond)
	return d.ReaderAt.ReadAt(p, offset)
}

func slowUpload(t *testing.T, server *s3server.Server) {
	r, content := newRig(t, server, Config{StallTimeout: 500 * time.Millisecond}, faultproxy.Options{}), numbered(1<<20)
	slow := io.NewSectionReader(dripping{bytes.NewReader(content)}, 0, int64(len(content)))
	r.want(r.Put(t.Context(), staging.Object{Key: "slow", Replace: true}, slow), nil)
	r.wantContent("slow", content)
}

// damage flips a bit of the first try of each body.
func damage(t *testing.T, server *s3server.Server) {
	for _, checksum := range []Checksum{CRC32, MD5} {
		spoiled := make(chan bool, 1)
		r := newRig(t, server, Config{Checksum: checksum}, faultproxy.Options{Wrap: func(server http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPut && r.ContentLength > 0 {
					select {
					case <-spoiled:
					case spoiled <- true:
						content, _ := io.ReadAll(r.Body)
						content[0] ^= 1
						r.Body = io.NopCloser(bytes.NewReader(content))
					}
				}
				server.ServeHTTP(w, r)
			})
		}})
		r.exercise(100)
		if tries := len(r.requests("UploadPart")); tries != 2 {
			t.Errorf("%s: the part was sent %d times", checksum, tries)
		}
	}
}

func partLimit(t *testing.T, server *s3server.Server) {
	r, content := newRig(t, server, Config{}, faultproxy.Options{}), numbered(2*remote.PartSize+3)
	r.limits.parts = 2
	r.want(r.upload(staging.Object{Key: "large"}, content), nil)
	r.wantContent("large", content)
	if parts := r.requests("UploadPart"); len(parts) != 2 {
		t.Errorf("sent %d parts", len(parts))
	}
}

func largeCopy(t *testing.T, server *s3server.Server) {
	r, content := newRig(t, server, Config{}, faultproxy.Options{}), numbered(5<<20+1)
	r.limits.copySize = 5 << 20
	object := staging.Object{Key: "a +é", Meta: staging.Meta{Generation: "3"}}
	r.want(r.Put(t.Context(), object, body(content)), nil)
	r.want(r.Copy(t.Context(), staging.Listed{Key: object.Key, Size: int64(len(content))}, "b"), nil)
	r.wantContent("b", content)
	if meta, err := r.Stat(t.Context(), "b"); meta != object.Meta || len(r.requests("UploadPartCopy")) != 2 {
		t.Errorf("got %+v, %v, after %d parts", meta, err, len(r.requests("UploadPartCopy")))
	}
}

func failedStage(t *testing.T, server *s3server.Server) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := newRig(t, server, Config{}, faultproxy.Options{Decide: func(request faultproxy.Request) faultproxy.Fault {
		if request.Action != "UploadPart" {
			return faultproxy.None
		}
		cancel()
		return faultproxy.Stall
	}})
	_, err := r.Stage(ctx, staging.Object{Key: "a"}, body(numbered(remote.PartSize+1)))
	r.want(err, context.Canceled)
	r.wantNoUploads()

	r.proxy.Set(faultproxy.Options{})
	for _, key := range []string{"a +é", "a +é", "a +é/kept"} {
		_, err := r.Stage(t.Context(), staging.Object{Key: key}, body(nil))
		r.want(err, nil)
	}
	r.want(r.Sweep(t.Context(), "", []string{"a +é"}), nil)
	if keys := server.Uploads(t, *r.bucket); !slices.Equal(keys, []string{"a +é/kept"}) {
		t.Errorf("the sweep left %q", keys)
	}
}
