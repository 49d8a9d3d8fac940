package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/spillway/spillway/staging"
)

// tries bounds the repeats of a step that raced with another run's tidying.
const tries = 64

// Put implements staging.Store.
func (s *Store) Put(ctx context.Context, object staging.Object, body *io.SectionReader) error {
	for try := 1; ; try++ {
		receipt, err := s.Stage(ctx, object, body)
		if err != nil {
			return err
		}
		if err = s.Complete(ctx, object, receipt); err == nil {
			return nil
		}
		_ = s.Abort(ctx, object.Key, receipt) // Sweep removes what this cannot
		// Any run's Sweep takes the hidden files that have no writer.
		if object.Writer != "" || !errors.Is(err, staging.ErrNotFound) || try == tries {
			return err
		}
	}
}

// Stage implements staging.Store.
func (s *Store) Stage(ctx context.Context, object staging.Object, body *io.SectionReader) ([]byte, error) {
	root, err := s.open(true)
	if err != nil {
		return nil, s.explain(err)
	}
	hidden := hiddenFolder + "/" + object.Writer + "_" + rand.Text()
	var file *os.File
	_, err = inFolder(root, hidden, func() (err error) {
		file, err = root.OpenFile(hidden, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	})
	if err != nil {
		return nil, s.explain(err)
	}
	if err := errors.Join(s.fill(ctx, file, object.Meta, body), file.Close()); err != nil {
		_ = root.Remove(hidden) // Sweep removes what this cannot
		return nil, s.explain(err)
	}
	return []byte(hidden), nil
}

// inFolder runs create, making name's folder if need be. Another run may remove
// the folder again while it is empty.
func inFolder(root *os.Root, name string, create func() error) (newFolder bool, err error) {
	err = create()
	for try := 0; try < tries && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist)); try++ {
		newFolder = true
		if err = root.MkdirAll(path.Dir(name), 0o777); err == nil {
			err = create()
		}
	}
	return newFolder, err
}

// Complete implements staging.Store.
func (s *Store) Complete(ctx context.Context, object staging.Object, receipt []byte) error {
	root, err := s.open(true)
	if err != nil {
		return s.explain(err)
	}
	if first, _, _ := strings.Cut(object.Key, "/"); first == hiddenFolder {
		return s.explain(fmt.Errorf("the name %s is reserved", hiddenFolder))
	}
	hidden, place := string(receipt), root.Link
	if object.Replace {
		place = root.Rename
	}
	newFolder, err := inFolder(root, object.Key, func() error {
		err := place(hidden, object.Key)
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s: %w", object.Key, staging.ErrExists)
		}
		if errors.Is(err, fs.ErrNotExist) && absent(root, hidden) {
			return fmt.Errorf("the staged file for %s: %w", object.Key, staging.ErrNotFound)
		}
		return err
	})
	if err != nil {
		return s.explain(err)
	}
	s.touch(object.Key, newFolder)
	return s.Abort(ctx, object.Key, receipt)
}

func absent(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return missing(err)
}

// Abort implements staging.Store.
func (s *Store) Abort(_ context.Context, _ string, receipt []byte) error {
	root, err := s.open(false)
	if err == nil {
		err = root.Remove(string(receipt))
	}
	return s.unlessMissing(err)
}

// Sweep removes all of the writer's hidden files, and those that have no writer.
func (s *Store) Sweep(ctx context.Context, writer string, _ []string) error {
	root, err := s.open(false)
	if err != nil {
		return s.unlessMissing(err)
	}
	for entry, err := range entries(ctx, root, hiddenFolder) {
		if err != nil {
			return s.explain(err)
		}
		if name := entry.Name(); strings.HasPrefix(name, writer+"_") || strings.HasPrefix(name, "_") {
			if err := s.Abort(ctx, "", []byte(hiddenFolder+"/"+name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Copy makes a hard link, which takes no space.
func (s *Store) Copy(ctx context.Context, from staging.Listed, to string) error {
	if _, err := s.Stat(ctx, from.Key); err != nil {
		return err
	}
	newFolder, err := inFolder(s.root, to, func() error {
		if err := s.root.Remove(to); err != nil && !missing(err) {
			return err
		}
		return s.root.Link(from.Key, to)
	})
	if err != nil {
		return s.notFound(from.Key, err)
	}
	s.touch(to, newFolder)
	return nil
}

// Delete also removes the folders that it leaves empty.
func (s *Store) Delete(ctx context.Context, keys []string) error {
	root, err := s.open(false)
	if err != nil {
		return s.unlessMissing(err)
	}
	folders := map[string]bool{}
	for _, key := range keys {
		if err := errors.Join(ctx.Err(), s.unlessMissing(root.Remove(key))); err != nil {
			return err
		}
		folders[path.Dir(key)] = true
		s.touch(key, false)
	}
	for folder := range folders {
		for ; folder != "." && removeIfEmpty(root, folder); folder = path.Dir(folder) {
			s.touch(folder, false)
		}
	}
	return nil
}

// removeIfEmpty spares a symbolic link to a folder, which Remove alone would not.
func removeIfEmpty(root *os.Root, folder string) bool {
	info, err := root.Lstat(folder)
	return err == nil && info.IsDir() && root.Remove(folder) == nil
}

func (s *Store) unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return s.explain(err)
}
