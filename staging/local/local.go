// Package local is a staging.Store over a folder. A file is written and synced
// under a hidden name and then linked into place, which never replaces another.
// Its staging.Meta is an extended attribute. No key leads outside the folder,
// not even through a symbolic link.
package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/spillway/spillway/internal/parallel"
	"github.com/spillway/spillway/protocol"
	"github.com/spillway/spillway/staging"
)

// hiddenFolder holds the files that are not yet in place. It is never listed.
const hiddenFolder = ".spillway-staging"

// Store is a folder, which is made by the first write. It must be closed.
type Store struct {
	path    string
	buffers buffers

	opening sync.Mutex
	root    *os.Root
	made    []string // the folders made for root, innermost first

	flushing sync.Mutex
	mutex    sync.Mutex
	changed  map[string]bool // folders that the next Flush must sync
	anchored map[string]bool // folders whose ancestors have been counted as changed
}

var _ staging.Store = (*Store)(nil)

// New returns the store at path.
func New(path string) *Store {
	return &Store{path: filepath.Clean(path), buffers: newBuffers(), changed: map[string]bool{}, anchored: map[string]bool{}}
}

// Close removes the folders that the store made for itself, if they are empty.
func (s *Store) Close() error {
	if s.root == nil {
		return nil
	}
	_ = s.root.Remove(hiddenFolder) // fails while another run has files there
	for _, folder := range s.made {
		_ = os.Remove(folder)
	}
	return s.root.Close()
}

func (s *Store) open(create bool) (*os.Root, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.root != nil {
		return s.root, nil
	}
	if create {
		if err := s.makeRoot(s.path); err != nil {
			return nil, err
		}
	}
	root, err := os.OpenRoot(s.path)
	s.root = root
	return root, err
}

func (s *Store) makeRoot(folder string) error {
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(folder)
	if err := s.makeRoot(parent); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	s.made = slices.Insert(s.made, 0, folder)
	return syncFolder(os.Open(parent))
}

// Flush syncs the folders whose entries changed.
func (s *Store) Flush(ctx context.Context) error {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	s.mutex.Lock()
	folders := slices.Collect(maps.Keys(s.changed))
	clear(s.changed)
	s.mutex.Unlock()
	return s.explain(parallel.Each(ctx, 8, parallel.Items(folders), func(_ context.Context, folder string) error {
		if err := syncFolder(s.root.Open(folder)); !missing(err) {
			return err
		}
		return nil
	}))
}

func syncFolder(folder *os.File, err error) error {
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

// touch notes that name was added or removed. Its folder's ancestors count too
// the first time, because a killed run may have made them and never synced them.
func (s *Store) touch(name string, newFolder bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	folder := path.Dir(name)
	s.changed[folder] = true
	for folder != "." && (newFolder || !s.anchored[folder]) {
		s.anchored[folder] = true
		folder = path.Dir(folder)
		s.changed[folder] = true
	}
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// explain gives err its failure type and a remedy.
func (s *Store) explain(err error) error {
	_, explained := errors.AsType[*protocol.Failure](err)
	switch {
	case err == nil, explained, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded),
		errors.Is(err, staging.ErrExists), errors.Is(err, staging.ErrNotFound):
		return err
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return protocol.TransientErrorf("the disk that holds %s is full; free some space: %w", s.path, err)
	case errors.Is(err, syscall.ENOTSUP), errors.Is(err, syscall.EXDEV):
		return protocol.ConfigErrorf("%s must be on one file system, which has hard links and extended attributes; "+
			"choose another folder: %w", s.path, err)
	case errors.Is(err, syscall.ESTALE), errors.Is(err, syscall.ETIMEDOUT), errors.Is(err, syscall.ENOTCONN):
		return protocol.TransientErrorf("the file system that holds %s did not answer; check its mount, and try again: %w", s.path, err)
	case errors.Is(err, syscall.EIO), errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE),
		errors.Is(err, syscall.ENOMEM), errors.Is(err, syscall.EFBIG):
		return fmt.Errorf("in folder %s: %w", s.path, err)
	}
	return protocol.ConfigErrorf("cannot use folder %s; check that it is a folder which this user may write to, "+
		"and that no file or symbolic link is in the way: %w", s.path, err)
}
