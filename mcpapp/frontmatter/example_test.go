package frontmatter_test

import (
	"fmt"

	"github.com/appweft/appweft/mcpapp/frontmatter"
)

func Example() {
	var settings struct {
		Title string   `yaml:"title"`
		Tags  []string `yaml:"tags"`
	}
	err := frontmatter.Unmarshal([]byte("---\r\ntitle: Returns\r\ntags: [retail, eu]\r\n---\r\nThe body."), &settings)
	fmt.Println(settings.Title, settings.Tags, err)
	// Output: Returns [retail eu] <nil>
}
