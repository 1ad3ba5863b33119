package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/appweft/appweft/channel"
)

func newCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "new NAME",
		Short: "Create a channel in the folder NAME",
		Long:  "Create a channel in the folder NAME: a manifest that lints clean, and its JSON Schema for editors.\nNAME may be a path, whose last part names the channel. The folder must be new or empty.",
		Args:  argsAsInUse(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := args[0]
			full, err := filepath.Abs(dir)
			if err != nil {
				return err
			}
			manifest, err := channel.Starter(filepath.Base(full))
			if err != nil {
				return err
			}
			if entries, _ := os.ReadDir(dir); len(entries) > 0 {
				return fmt.Errorf("%s already holds files", dir)
			}
			if err := os.MkdirAll(dir, 0o755); err != nil {
				return err
			}
			file := filepath.Join(dir, "channel.yaml")
			manifest = append([]byte("# yaml-language-server: $schema=channel.schema.json\n"), manifest...)
			if err := errors.Join(createFile(file, manifest), createFile(filepath.Join(dir, "channel.schema.json"), channel.ManifestSchema())); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Created %s. Edit it, then run: appweft lint %q\n", file, dir)
			return nil
		},
	}
}

// createFile writes a file that must not exist yet.
func createFile(name string, data []byte) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}
