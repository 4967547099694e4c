package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"os"
	"path"
	"time"
)

// epoch is every file's modification time. It is the earliest time that a zip file can hold.
var epoch = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

// entry is a file, a directory if its name ends in a slash, or a symbolic link if it has a target.
type entry struct {
	name    string
	mode    int64
	content []byte
	target  string
}

func tarOf(entries []entry) ([]byte, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Mode: e.mode, Size: int64(len(e.content)), ModTime: epoch, Linkname: e.target}
		if e.target != "" {
			header.Typeflag = tar.TypeSymlink
		}
		if err := writer.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(e.content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return archive.Bytes(), err
}

func gzippedTarOf(entries []entry) ([]byte, error) {
	plain, err := tarOf(entries)
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	writer := gzip.NewWriter(&archive)
	_, err = writer.Write(plain)
	err = errors.Join(err, writer.Close())
	return archive.Bytes(), err
}

func zipOf(entries []entry) ([]byte, error) {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for _, e := range entries {
		file, err := writer.CreateHeader(&zip.FileHeader{Name: e.name, Method: zip.Deflate, Modified: epoch})
		if err != nil {
			return nil, err
		}
		if _, err := file.Write(e.content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return archive.Bytes(), err
}

// filesIn returns a directory's files in the order of their names, which begin with prefix.
func filesIn(dir, prefix string) (entries []entry, err error) {
	files := os.DirFS(dir)
	err = fs.WalkDir(files, ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil || found.IsDir() || found.Name()[0] == '.' {
			return err
		}
		content, err := fs.ReadFile(files, name)
		entries = append(entries, entry{name: path.Join(prefix, name), mode: 0o644, content: content})
		return err
	})
	return entries, err
}
