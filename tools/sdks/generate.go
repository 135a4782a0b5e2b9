// Writes the TypeScript SDK for a schema, with the generator that `pulumi package add` uses.
//
// That command needs Pulumi's Node language host, which a CLI that was built with Go does not include.
// The Makefile builds this file against the sandbox's version of Pulumi.
//
// Usage: generate-sdk SCHEMA FOLDER
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"

	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: generate-sdk SCHEMA FOLDER")
	}
	text, err := os.ReadFile(os.Args[1])
	exitOn(err)
	var spec schema.PackageSpec
	exitOn(json.Unmarshal(text, &spec))

	// The schema refers to no other package, so there is nothing to load.
	pkg, diagnostics, err := schema.BindSpec(spec, schema.NewNullLoader(), schema.ValidationOptions{})
	exitOn(err)
	// Users would see a warning too, so it counts as a failure.
	if len(diagnostics) > 0 {
		log.Fatal(diagnostics)
	}

	// A local SDK lives in the user's project, and compiles itself when npm installs it.
	const isLocal = true
	files, err := nodejs.GeneratePackage("pulumi-language-nodejs", pkg, nil, nil, isLocal, nil)
	exitOn(err)
	for name, content := range files {
		path := filepath.Join(os.Args[2], name)
		exitOn(os.MkdirAll(filepath.Dir(path), 0o755))
		exitOn(os.WriteFile(path, content, 0o644))
	}
}

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
