// Package channels embeds two example channels, a CRM and an automation builder,
// with their routing fixtures. Check them with:
//
//	appweft lint examples/channels
//	appweft fixtures examples/channels
package channels

import "embed"

// FS holds the channels, for channel.Load and routing.Load.
//
//go:embed crm automations
var FS embed.FS
