package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/spillway/spillway/internal/parallel"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/staging"
	"github.com/spillway/spillway/staging/storetest"
)

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) staging.Store { return open(t, filepath.Join(t.TempDir(), "out")) })
}

func open(t *testing.T, folder string) *Store {
	store := New(folder)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func rows() *io.SectionReader { return io.NewSectionReader(strings.NewReader("rows"), 0, 4) }

func wantEmpty(t *testing.T, folder string) {
	t.Helper()
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Fatalf("%s holds %v, %v", folder, left, err)
	}
}

func TestNoKeyLeadsOutside(t *testing.T) {
	outside, inside := t.TempDir(), t.TempDir()
	must(t, os.Symlink(outside, filepath.Join(inside, "link")))
	store := open(t, inside)
	for _, key := range []string{"../" + filepath.Base(outside) + "/x", outside + "/x", "link/x", hiddenFolder + "/x"} {
		if err := store.Put(t.Context(), staging.Object{Key: key}, rows()); protocol.TypeOf(err) != protocol.ConfigFailure {
			t.Errorf("writing %s: %v", key, err)
		}
	}
	wantEmpty(t, outside)
	wantEmpty(t, filepath.Join(inside, hiddenFolder))
}

func TestFoldersGoWithTheirLastFile(t *testing.T) {
	parent := t.TempDir()
	store := New(filepath.Join(parent, "made", "out"))
	must(t, store.Put(t.Context(), staging.Object{Key: "a/b/c"}, rows()))
	_, err := store.Stage(t.Context(), staging.Object{Key: "d/e", Meta: staging.Meta{Writer: "dead"}}, rows())
	must(t, err)
	must(t, store.Sweep(t.Context(), "dead", nil))
	must(t, store.Delete(t.Context(), []string{"a/b/c"}))
	must(t, store.Flush(t.Context()))
	must(t, store.Close())
	wantEmpty(t, parent)
}

func TestDeleteSparesALinkedFolder(t *testing.T) {
	folder := t.TempDir()
	must(t, os.Mkdir(filepath.Join(folder, "real"), 0o777))
	must(t, os.Symlink("real", filepath.Join(folder, "link")))
	store := open(t, folder)
	must(t, store.Put(t.Context(), staging.Object{Key: "link/a"}, rows()))
	must(t, store.Delete(t.Context(), []string{"link/a"}))
	_, err := os.Stat(filepath.Join(folder, "link"))
	must(t, err)
}

func TestFlushCoversEveryAncestorOnce(t *testing.T) {
	folder := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(folder, "a", "b"), 0o777))
	store := open(t, folder)
	for i, want := range [][]string{{".", "a", "a/b"}, {"a/b"}} {
		must(t, store.Put(t.Context(), staging.Object{Key: fmt.Sprint("a/b/", i)}, rows()))
		if got := slices.Sorted(maps.Keys(store.changed)); !slices.Equal(got, want) {
			t.Errorf("write %d would sync %q, want %q", i, got, want)
		}
		must(t, store.Flush(t.Context()))
	}
}

func TestRunsThatTidyDoNotDisturbEachOther(t *testing.T) {
	folder := t.TempDir()
	must(t, parallel.Each(t.Context(), 4, parallel.Items([]string{"a", "b", "c", "d"}), func(ctx context.Context, run string) error {
		for range 50 {
			store, key := New(folder), "shared/folder/"+run
			err := errors.Join(store.Put(ctx, staging.Object{Key: key, Meta: staging.Meta{Writer: run}}, rows()),
				store.Sweep(ctx, run, nil), store.Delete(ctx, []string{key}), store.Flush(ctx), store.Close())
			if err != nil {
				return err
			}
		}
		return nil
	}))
}

func TestAFullDiskIsNamed(t *testing.T) {
	err := New("out").explain(&os.PathError{Op: "write", Path: "x", Err: syscall.ENOSPC})
	if protocol.TypeOf(err) != protocol.TransientFailure || !strings.Contains(err.Error(), "disk that holds out is full") {
		t.Fatal(err)
	}
}

func TestFaultsThatMayPassAreNoConfigErrors(t *testing.T) {
	for cause, want := range map[syscall.Errno]protocol.FailureType{
		syscall.ESTALE: protocol.TransientFailure, syscall.ETIMEDOUT: protocol.TransientFailure,
		syscall.ENFILE: protocol.SystemFailure, syscall.ENOMEM: protocol.SystemFailure, syscall.EACCES: protocol.ConfigFailure,
	} {
		if got := protocol.TypeOf(New("out").explain(&os.PathError{Op: "write", Path: "x", Err: cause})); got != want {
			t.Errorf("%v is a %s, want a %s", cause, got, want)
		}
	}
}

func TestFilesOfEverySizeAreWrittenWhole(t *testing.T) {
	content := make([]byte, 2*pieceSize+12345)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	folder := t.TempDir()
	store := New(folder)
	defer store.Close()
	sizes := []int{0, 1, directSize - 1, directSize, directSize + 1, pieceSize - 1, pieceSize, pieceSize + 1, pieceSize + pageSize, len(content)}
	if err := parallel.Each(t.Context(), len(sizes), parallel.Items(sizes), func(ctx context.Context, size int) error {
		key, want := strconv.Itoa(size), content[len(content)-size:]
		if err := store.Put(ctx, staging.Object{Key: key}, io.NewSectionReader(bytes.NewReader(want), 0, int64(size))); err != nil {
			return err
		}
		got, err := os.ReadFile(filepath.Join(folder, key))
		if !bytes.Equal(got, want) {
			t.Errorf("read %d bytes, which are not the %d that were written", len(got), size)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
}
