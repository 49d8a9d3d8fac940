package hive

import "regexp"

// A value has no space, quote, colon or slash, since those are escaped.
var (
	folders = regexp.MustCompile(`(\w(?:=|%3D))[^/":?]+`)
	paths   = regexp.MustCompile(`\S*/\S*`)
)

// HideValues takes the values of partitions, which come from records, out of the text of *err.
func HideValues(err *error) {
	if *err != nil {
		*err = hidden{*err}
	}
}

type hidden struct{ error }

func (h hidden) Unwrap() error { return h.error }

func (h hidden) Error() string {
	return paths.ReplaceAllStringFunc(h.error.Error(), func(path string) string { return folders.ReplaceAllString(path, "$1[hidden]") })
}
