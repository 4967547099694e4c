package downscalers_test

import (
	"archive/zip"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/podtide/podtide/internal/hours/downscalers"
)

func zoneErrors(zone string) []string {
	return downscalers.Read(map[string]string{"downscaler/uptime": "Mon-Fri 08:00-19:00 " + zone}, nil).Errors
}

func TestEveryZoneIsFoundInAnyLetterCase(t *testing.T) {
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	database, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer database.Close()
	for _, zone := range database.File {
		for _, name := range []string{strings.ToLower(zone.Name), strings.ToUpper(zone.Name), zone.Name} {
			if errs := zoneErrors(name); len(errs) > 0 {
				t.Errorf("%s: %s", zone.Name, errs[0])
			}
		}
	}
}

func TestAnUnknownZoneIsAnError(t *testing.T) {
	for _, name := range []string{"Local", "local", "europe/atlantis", "Europe//Berlin", "./UTC"} {
		if len(zoneErrors(name)) == 0 {
			t.Errorf("%q was taken for a zone", name)
		}
	}
}
