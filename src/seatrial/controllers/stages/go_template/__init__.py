"""Go's `text/template` language, over the values that JSON decodes to."""
