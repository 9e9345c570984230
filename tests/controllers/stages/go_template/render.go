// Answers a JSON request {data, templates} with what text/template makes of each template: its output, null if it
// fails while running, or false if it is refused when parsed.
package main

import (
	"encoding/json"
	"log"
	"os"
	"strings"
	"text/template"
)

func answer(source string, data any) any {
	parsed, err := template.New("_").Parse(source)
	if err != nil {
		return false
	}
	var output strings.Builder
	if parsed.Execute(&output, data) != nil {
		return nil
	}
	return output.String()
}

func main() {
	var request struct {
		Data      any
		Templates []string
	}
	decoder := json.NewDecoder(os.Stdin)
	decoder.UseNumber() // As KWOK does.
	if err := decoder.Decode(&request); err != nil {
		log.Fatal(err)
	}
	answers := make([]any, len(request.Templates))
	for i, source := range request.Templates {
		answers[i] = answer(source, request.Data)
	}
	if err := json.NewEncoder(os.Stdout).Encode(answers); err != nil {
		log.Fatal(err)
	}
}
