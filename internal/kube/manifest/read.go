// Package manifest reads Kubernetes objects from files as kubectl would, and serves them through a client.Reader.
// Every error and warning about the input names a file and a line.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The limits that docs/reference/files.md states.
const (
	maxFileBytes   = 4 << 30
	maxPipeBytes   = 1 << 30
	maxObjectBytes = 4 << 20
	maxDepth       = 200
	maxListDepth   = 3
	// A file's aliases may add maxAliasBytes, and aliasGrowth times the file's own size.
	maxAliasBytes = 16 << 20
	aliasGrowth   = 10
	// nodeBytes is about what one copied key or value costs, apart from its text.
	nodeBytes = 160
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
	return parse(name, bytes.NewReader(content), int64(len(content)))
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
	if name == "-" {
		return parse("<stdin>", stdin, sizeOf(stdin))
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, unreadable(name, err)
	}
	defer func() { _ = file.Close() }()
	return parse(name, file, sizeOf(file))
}

// sizeOf returns 0 for anything but a regular file.
func sizeOf(source io.Reader) int64 {
	if file, isFile := source.(*os.File); isFile {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

func readAll(name string, source io.Reader, size int64) ([]byte, error) {
	if size == 0 {
		return readPipe(name, source, maxPipeBytes)
	}
	if size > maxFileBytes {
		return nil, &Error{File: name, Message: fmt.Sprintf("the file is larger than %d GiB; split it, say by namespace", maxFileBytes>>30)}
	}
	buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	// UTF-16 can grow by half when it is converted to UTF-8.
	if _, err := buffer.ReadFrom(io.LimitReader(source, 2*maxFileBytes)); err != nil {
		return nil, unreadable(name, err)
	}
	return buffer.Bytes(), nil
}

// readPipe reads input that may never end. It keeps separate chunks, because a growing buffer needs twice the limit.
func readPipe(name string, source io.Reader, limit int) ([]byte, error) {
	// A chunk of this size holds at least one whole object, so input with none is refused early.
	const chunkBytes = 2 * maxObjectBytes
	var chunks [][]byte
	for {
		chunk, err := io.ReadAll(io.LimitReader(source, chunkBytes))
		chunks = append(chunks, chunk)
		switch {
		case err != nil:
			return nil, unreadable(name, err)
		case (len(chunks)-1)*chunkBytes+len(chunk) > limit:
			return nil, &Error{File: name, Message: fmt.Sprintf("more than %d MiB came through the pipe; if the input does end, save it to a file and pass that to -f", limit>>20)}
		case len(chunk) < chunkBytes:
			return bytes.Join(chunks, nil), nil
		case !bytes.Contains(chunk, []byte("kind")) && !bytes.Contains(chunk, []byte("metadata")):
			return nil, &Error{File: name, Message: fmt.Sprintf("%d MiB of the input hold no Kubernetes object; check the command that writes it", chunkBytes>>20)}
		}
	}
}

func unreadable(name string, err error) error {
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = inPath.Err
	}
	return &Error{File: name, Message: fmt.Sprintf("%v; -f takes a readable file, a directory, or - for standard input", err)}
}

func parse(name string, source io.Reader, size int64) ([]Document, error) {
	whole, err := readText(name, source, size)
	if err != nil {
		return nil, err
	}
	checker := newTreeChecker(whole)
	var docs []Document
	for section := range whole.sections() {
		values, err := valuesIn(section, checker)
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			if docs, err = appendObjects(docs, value, 0); err != nil {
				return nil, err
			}
		}
	}
	return docs, nil
}

// valuesIn reads a section as kubectl does: as JSON if it is JSON, and otherwise as YAML.
func valuesIn(section span, checker *treeChecker) ([]value, error) {
	values, jsonErr := jsonValues(section)
	if values != nil {
		return values, nil
	}
	values, err := yamlValues(section, checker)
	// As YAML, a broken stream of JSON would pass for its first value.
	if jsonErr != nil && (err != nil || len(values) > 0 && values[0].leftOver) {
		return nil, jsonErr
	}
	return values, err
}
