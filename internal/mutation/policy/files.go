package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// MaxBytes and MaxFiles bound the files that Podtide reads from one policy directory.
	MaxBytes = 4 << 20
	MaxFiles = 2000
	// maxDepth stops a loop of symbolic links.
	maxDepth = 16

	// BeforeSuffix and AfterSuffix mark the two files of a test pair: objects before and after they are mutated.
	BeforeSuffix = ".before.yaml"
	AfterSuffix  = ".after.yaml"
)

// Files is a policy directory held in memory, so that what was tested is what gets served.
// The zero value is an empty directory.
type Files struct {
	// Root is the directory's name in messages.
	Root string `json:"root"`
	// Content holds each file's raw bytes, keyed by slash-separated path.
	Content map[string][]byte `json:"content"`
	// Installed is the data file from --policy-settings. It overrides the built-in settings, and the directory's override it.
	Installed []byte `json:"installed,omitempty"`

	size int
}

// ReadDirectory reads the Rego, data and test files in a policy directory.
func ReadDirectory(directory string) (Files, error) {
	info, err := os.Stat(directory)
	if errors.Is(err, fs.ErrNotExist) {
		return Files{}, fmt.Errorf("%s: no such file or directory; name the directory, the OPA bundle or the git URL that holds the policies", directory)
	}
	if err != nil {
		return Files{}, fmt.Errorf("read policies: %w", err)
	}
	if !info.IsDir() {
		return Files{}, fmt.Errorf("%s is a file; name the directory that holds the policies", directory)
	}
	return ReadFS(os.DirFS(directory), directory)
}

// ReadSettings reads the file for Files.Installed.
func ReadSettings(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if len(content) > MaxBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MiB; shorten it", name, MaxBytes>>20)
	}
	return content, err
}

// ReadFS is ReadDirectory for any file system. It follows symbolic links and skips hidden entries,
// so that each file of a mounted ConfigMap is read once and not again through ..data.
func ReadFS(from fs.FS, root string) (Files, error) {
	files := Files{Root: root}
	err := files.walk(from, ".", 0)
	return files, err
}

func (f *Files) walk(from fs.FS, directory string, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("%s is more than %d directories deep; is a symbolic link looping?", f.Path(directory), maxDepth)
	}
	entries, err := fs.ReadDir(from, directory)
	if err != nil {
		return fmt.Errorf("read %s: %w", f.Root, err)
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		name := path.Join(directory, entry.Name())
		if info, statErr := fs.Stat(from, name); statErr == nil && info.IsDir() {
			err = f.walk(from, name, depth+1)
		} else {
			err = f.Add(name, func() (io.ReadCloser, error) { return from.Open(name) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Add reads a file if it is one that Podtide uses: Rego, data, or half of a test pair.
func (f *Files) Add(name string, open func() (io.ReadCloser, error)) error {
	if !Uses(name) {
		return nil
	}
	file, err := open()
	if err != nil {
		return fmt.Errorf("read %s: %w", f.Path(name), err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(MaxBytes-f.size+1)))
	if err != nil {
		return fmt.Errorf("read %s: %w", f.Path(name), err)
	}
	if f.size += len(content); f.size > MaxBytes || len(f.Content) >= MaxFiles {
		return fmt.Errorf("%s: the policy directory is over its limit of %d MiB or %d files; remove what the policies do not need", f.Path(name), MaxBytes>>20, MaxFiles)
	}
	if f.Content == nil {
		f.Content = map[string][]byte{}
	}
	f.Content[name] = content
	return nil
}

// Uses reports whether Podtide reads a file, by its path in a policy directory.
func Uses(name string) bool {
	hidden := strings.HasPrefix(name, ".") || strings.Contains(name, "/.")
	return !hidden && (isRego(name) || looksLikeData(name) || isTestPair(name))
}

func isRego(name string) bool     { return strings.HasSuffix(strings.ToLower(name), ".rego") }
func isRegoTest(name string) bool { return strings.HasSuffix(strings.ToLower(name), "_test.rego") }
func isTestPair(name string) bool {
	return strings.HasSuffix(name, BeforeSuffix) || strings.HasSuffix(name, AfterSuffix)
}

// Names lists the files, sorted.
func (f Files) Names() []string { return slices.Sorted(maps.Keys(f.Content)) }

// Path returns a file's name for messages.
func (f Files) Path(name string) string { return filepath.Join(f.Root, name) }

// WithoutTests returns the files that serving needs.
func (f Files) WithoutTests() Files {
	kept := maps.Clone(f.Content)
	maps.DeleteFunc(kept, func(name string, _ []byte) bool { return isRegoTest(name) || isTestPair(name) })
	return Files{Root: f.Root, Content: kept, Installed: f.Installed}
}

// Digest changes whenever a file's name or content changes.
func (f Files) Digest() string {
	hash := sha256.New()
	for _, name := range f.Names() {
		fmt.Fprintf(hash, "%q %d\n%s", name, len(f.Content[name]), f.Content[name])
	}
	return "sha256:" + hex.EncodeToString(hash.Sum(nil))[:12]
}
