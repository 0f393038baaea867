package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
)

type file struct {
	content []byte
	mode    fs.FileMode
}

// tree is files by name. Its archives take no order, owner, time or umask from the machine.
type tree map[string]file

func readTree(dir string, mode fs.FileMode) (tree, error) {
	files, root := tree{}, os.DirFS(dir)
	return files, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(root, name)
		files[name] = file{content, mode}
		return err
	})
}

func (t tree) below(folder string) tree {
	moved := tree{}
	for name, file := range t {
		moved[folder+"/"+name] = file
	}
	return moved
}

func (t tree) only(names ...string) tree {
	kept := tree{}
	for _, name := range names {
		kept[name] = t[name]
	}
	return kept
}

func tarred(files tree) ([]byte, error) {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: int64(file.mode), Size: int64(len(file.content)), ModTime: stamp}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(file.content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}

func tarGzip(files tree) ([]byte, error) {
	plain, err := tarred(files)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	_, err = compressor.Write(plain)
	err = errors.Join(err, compressor.Close())
	return out.Bytes(), err
}

func zipped(files tree) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: stamp}
		header.SetMode(files[name].mode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(files[name].content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}
