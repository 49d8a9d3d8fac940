package local

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/spillway/spillway/staging"
)

func TestAFileSystemThatRefusesTheAlignmentGetsTheWholeFile(t *testing.T) {
	defer func(size int) { pageSize = size }(pageSize)
	pageSize = 2
	root, content := t.TempDir(), bytes.Repeat([]byte("0123456"), pieceSize/3)
	store := New(root)
	defer store.Close()
	if err := store.Put(t.Context(), staging.Object{Key: "f"}, io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(filepath.Join(root, "f")); err != nil || !bytes.Equal(got, content) {
		t.Fatalf("read %d of %d bytes: %v", len(got), len(content), err)
	}
}
