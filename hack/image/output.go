package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/match"
)

const (
	// fullName is where containerd, and Docker with it, look for an image's name.
	fullName = "io.containerd.image.name"
	// tagName is where skopeo and Podman look.
	tagName = "org.opencontainers.image.ref.name"
)

// addToLayout stores the image under each name, in place of what had that name.
func addToLayout(dir string, index v1.ImageIndex, names []string) error {
	store, err := layout.FromPath(dir)
	if errors.Is(err, fs.ErrNotExist) {
		store, err = layout.Write(dir, empty.Index)
	}
	if err != nil {
		return err
	}
	for _, text := range names {
		tag, err := name.NewTag(text, name.StrictValidation)
		if err != nil {
			return fmt.Errorf("--name must have a registry, a repository and a tag: %w", err)
		}
		annotations := layout.WithAnnotations(map[string]string{fullName: text, tagName: tag.TagStr()})
		if err := store.ReplaceIndex(index, match.Annotation(fullName, text), annotations); err != nil {
			return err
		}
	}
	return nil
}

func writeArchive(path string, index v1.ImageIndex, names []string) error {
	dir, err := os.MkdirTemp("", "furrow-image-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := addToLayout(dir, index, names); err != nil {
		return err
	}
	files, store := map[string]file{}, os.DirFS(dir)
	if err := fs.WalkDir(store, ".", func(entry string, info fs.DirEntry, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		content, err := fs.ReadFile(store, entry)
		files[entry] = file{0o644, content}
		return err
	}); err != nil {
		return err
	}
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(writeTar(out, files), out.Close())
}
