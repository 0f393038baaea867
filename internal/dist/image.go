package main

import (
	"bytes"
	"io"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// imageRoot is the file system of one platform's image.
type imageRoot struct {
	platform platform
	files    tree
}

// imageArchive is an OCI layout in a tar file, with one image for all the platforms.
func (r release) imageArchive(roots []imageRoot) ([]byte, error) {
	var index v1.ImageIndex = empty.Index
	for _, root := range roots {
		image, err := r.image(root)
		if err != nil {
			return nil, err
		}
		where := v1.Descriptor{Platform: &v1.Platform{OS: root.platform.os, Architecture: root.platform.arch}}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: where})
	}
	dir := filepath.Join(r.scratch, "image")
	folder, err := layout.Write(dir, empty.Index)
	if err != nil {
		return nil, err
	}
	// containerd, Docker and podman name what they load by the first; skopeo finds it by the second.
	names := map[string]string{"io.containerd.image.name": "localhost/profwrap:" + r.version, "org.opencontainers.image.ref.name": r.version}
	if err := folder.AppendIndex(index, layout.WithAnnotations(names)); err != nil {
		return nil, err
	}
	files, err := readTree(dir, 0o644)
	if err != nil {
		return nil, err
	}
	return tarred(files)
}

// image is what dockerfiles/profwrap.Dockerfile builds, with the licences.
func (r release) image(root imageRoot) (v1.Image, error) {
	packed, err := tarGzip(root.files)
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: root.platform.os, Architecture: root.platform.arch, Created: v1.Time{Time: stamp}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{User: "65532:65532", Entrypoint: []string{"/profwrap"}, Labels: map[string]string{"org.opencontainers.image.version": r.version}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(base, mutate.Addendum{Layer: layer, History: v1.History{Created: v1.Time{Time: stamp}}})
}
