package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/appweft/appweft/channel"
)

func promptCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "prompt DIR APP",
		Short: "Print an app's system prompt and its token counts",
		Long:  "Print an app's system prompt and its estimated token counts.\nAPP is an app's id, CHANNEL/APP, or a channel's id for its default app.",
		Args:  argsAsInUse(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			root, err := openChannelDir(args[0])
			if err != nil {
				return err
			}
			defer root.Close()
			registry, err := channel.Load(root.FS(), nil)
			if err != nil {
				return refusal(cmd, args[0], err, asJSON)
			}
			app, err := findApp(registry, args[1])
			if err != nil {
				return err
			}
			prompt, t := app.SystemPrompt(nil), app.Tokens
			if asJSON {
				return printJSON(cmd, map[string]any{"channel": app.Channel.ID, "app": app.App.ID, "prompt": prompt, "tokens": t})
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s\n\n---\nEstimated tokens: channel %d, thread %d, addon %d, composed %d\n", prompt, t.Channel, t.Thread, t.Addon, t.Composed)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the prompt and the counts as JSON")
	return cmd
}

func findApp(registry *channel.Registry, name string) (*channel.Resolved, error) {
	var all, matching []string
	for _, c := range registry.Channels() {
		for _, app := range c.Apps {
			if all = append(all, c.ID+"/"+app.ID); app.ID == name {
				matching = append(matching, c.ID+"/"+app.ID)
			}
		}
	}
	if len(matching) > 1 {
		return nil, fmt.Errorf("several channels have the app %q; name one of %s", name, strings.Join(matching, ", "))
	}
	if len(matching) == 1 {
		name = matching[0]
	}
	channelID, appID, _ := strings.Cut(name, "/")
	if app, ok := registry.Resolve(channelID, appID); ok {
		return app, nil
	}
	return nil, fmt.Errorf("there is no app %q; the apps are: %s", name, cmp.Or(strings.Join(all, ", "), "none"))
}
