// Package manifest reads Kubernetes objects from files as kubectl would, and serves them through the
// interface that informer caches have. Every error it returns for bad input names a file and a line.
package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The limits that docs/files.md states.
const (
	maxFileBytes   = 4 << 30
	maxObjectBytes = 4 << 20
	maxDepth       = 200
	maxListDepth   = 3
	// A file's aliases may add maxAliasBytes, and aliasGrowth times the file's own size.
	maxAliasBytes = 16 << 20
	aliasGrowth   = 10
)

// Read returns the objects in files, in directories and, for "-", on stdin, in order. Lists are flattened.
func Read(paths []string, stdin io.Reader) ([]Document, error) {
	var docs []Document
	for _, path := range paths {
		files, err := filesAt(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			found, err := readFile(file, stdin)
			if err != nil {
				return nil, err
			}
			docs = append(docs, found...)
		}
	}
	return docs, nil
}

// Parse returns the objects in a file that is already in memory. Errors call it by the given name.
func Parse(name string, content []byte) ([]Document, error) {
	data, err := readAll(name, bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	return parse(name, data)
}

func filesAt(path string) ([]string, error) {
	if path == "-" {
		return []string{path}, nil
	}
	if strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://") {
		return nil, &Error{File: path, Message: "URLs are not fetched; download it, or pipe it to -f -"}
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	var files []string
	// The separator makes the walk enter a path that is itself a link to a directory.
	root := path + string(filepath.Separator)
	err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		hidden := name != root && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case err != nil:
			return unreadable(name, err)
		case !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			files = append(files, name)
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = &Error{File: path, Message: "the directory holds no .yaml, .yml or .json file; name a file, or another directory"}
	}
	return files, err
}

func readFile(name string, stdin io.Reader) ([]Document, error) {
	source, size := stdin, int64(0)
	if name == "-" {
		name = "<stdin>"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return nil, unreadable(name, err)
		}
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil {
			size = info.Size()
		}
		source = file
	}
	data, err := readAll(name, source, size)
	if err != nil {
		return nil, err
	}
	return parse(name, data)
}

func readAll(name string, source io.Reader, size int64) (data []byte, err error) {
	source = io.LimitReader(source, maxFileBytes+1)
	switch {
	case size == 0:
		data, err = io.ReadAll(source)
	case size <= maxFileBytes:
		buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		_, err = buffer.ReadFrom(source)
		data = buffer.Bytes()
	}
	if err != nil {
		return nil, unreadable(name, err)
	}
	if max(size, int64(len(data))) > maxFileBytes {
		return nil, &Error{File: name, Message: fmt.Sprintf("the file is larger than %d GiB; split it, say by namespace", maxFileBytes>>30)}
	}
	return data, nil
}

func unreadable(name string, err error) error {
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = inPath.Err
	}
	return &Error{File: name, Message: fmt.Sprintf("%v; -f takes a readable file, a directory, or - for standard input", err)}
}

// parse returns the objects in one file's bytes.
func parse(file string, data []byte) ([]Document, error) {
	whole, err := decodeText(file, data)
	if err != nil {
		return nil, err
	}
	aliases := budgetFor(whole)
	var docs []Document
	for section := range whole.sections() {
		values, err := valuesIn(section, aliases)
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			if docs, err = appendObjects(docs, value, header{}); err != nil {
				return nil, err
			}
		}
	}
	return docs, nil
}

// valuesIn reads a section as JSON if it can, which is faster, and else as YAML.
func valuesIn(section text, aliases *aliasBudget) ([]value, error) {
	values, jsonErr := jsonValues(section)
	if values != nil {
		return values, nil
	}
	values, err := yamlValues(section, aliases)
	if err != nil {
		return nil, cmp.Or(jsonErr, err)
	}
	return values, nil
}
